import itertools
import resource
import socket
from contextlib import suppress
from select import select
from urllib.parse import urlsplit

import httpx

PATHS = ("/api/runs", "/mcp", "/a2a")
PARSE_ERROR = -32700
HEADERS = {"Content-Type": "application/json", "Accept": "application/json, text/event-stream"}


def answer_to_an_endless_body(address, path):
    head = f"POST {path} HTTP/1.1\r\nHost: localhost\r\nTransfer-Encoding: chunked\r\n\r\n"
    chunks = itertools.repeat(b"10000\r\n" + b" " * 0x10000 + b"\r\n")
    with socket.create_connection(("127.0.0.1", urlsplit(address).port), 60) as connection:
        connection.sendall(head.encode())
        with suppress(ConnectionError):
            while not select([connection], [], [], 0)[0]:
                connection.sendall(next(chunks))
        answer = b""
        while not answer.endswith(b"}") and (more := connection.recv(4096)):
            answer += more
        return answer.decode()


def test_a_server_short_of_memory_refuses_endless_and_deep_bodies(serve_process):
    server, address = serve_process()
    for kind, most in ((resource.RLIMIT_AS, 2 * 1024**3), (resource.RLIMIT_CPU, 60)):
        resource.prlimit(server.pid, kind, (most, most))

    with httpx.Client(base_url=address, headers=HEADERS, timeout=60, trust_env=False) as http:
        for path in PATHS:
            answer = answer_to_an_endless_body(address, path)
            assert answer.startswith("HTTP/1.1 413")
            assert "8,388,608 bytes" in answer
            assert "max_body_bytes" in answer
            deep = http.post(path, content="[" * 100_000 + "]" * 100_000)
            assert deep.status_code == 400 or deep.json()["error"]["code"] == PARSE_ERROR
        assert http.get("/health").status_code == 200
