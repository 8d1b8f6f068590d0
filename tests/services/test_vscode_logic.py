"""The parts of the extension that need no editor, under Node."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

import callboard_vscode

pytestmark = pytest.mark.service

SOURCE = Path(callboard_vscode.__file__).with_name("extension").as_uri()
PROGRAM = f"""
    import {{ createServer }} from "node:http";
    import {{ createInterface }} from "node:readline";
    import {{ Exchange }} from "{SOURCE}/host/exchange.js";
    import {{ fit }} from "{SOURCE}/host/indentation.js";
    import {{ Server }} from "{SOURCE}/host/server.js";
    import {{ blocksOf }} from "{SOURCE}/pages/reply.mjs";

    /** What a client hears from a server that sends `start` and then hangs, drops, or goes on. */
    async function hear(type, start, then, isAlive) {{
        let probes = 0, answer;
        const server = createServer((request, response) => {{
            if (request.url === "/health") {{
                if (isAlive) response.end();
                if (++probes === 3 && then === "goes on") answer.end("data: 2\\n\\n");
                return;
            }}
            answer = response;
            if (start) response.writeHead(200, {{ "content-type": type }});
            if (start) response.write(start, () => then === "drops" && response.destroy());
        }});
        await new Promise((ready) => server.listen(0, "127.0.0.1", ready));
        const url = `http://127.0.0.1:${{server.address().port}}`;
        const patience = {{ quiet: 20, probe: isAlive || then === "drops" ? 9000 : 200, silence: 200 }};
        const [client, heard] = [new Server(url, undefined, patience), []];
        try {{
            if (type === "application/json") heard.push(await client.ask("/api"));
            else for await (const each of client.follow("/api")) heard.push(each);
        }} catch (error) {{
            heard.push(error.message.replace(url, "URL").split(".")[0]);
        }}
        server.close().closeAllConnections();
        return heard;
    }}

    /** What comes of an answer that the server refuses, while the reply goes on waiting. */
    async function answerLate() {{
        const server = {{
            ask: () => Promise.reject(new Error("Too late.")),
            async *follow(path, signal) {{
                await new Promise((stop) => signal.addEventListener("abort", stop));
            }},
        }};
        const exchange = new Exchange(async () => server, "c", () => {{}});
        // No step here waits for input, so an outcome that is not known by the next turn never is.
        const outcome = await Promise.race([
            exchange.steer("r", "approve", "key").catch((error) => error.message),
            new Promise((resolve) => setImmediate(resolve, "still waiting")),
        ]);
        exchange.close();
        return outcome;
    }}

    for await (const line of createInterface(process.stdin)) {{
        const [name, ...values] = JSON.parse(line);
        console.log(JSON.stringify(await {{ answerLate, blocksOf, fit, hear }}[name](...values)));
    }}
"""


@pytest.fixture(scope="module")
def call(tmp_path_factory):
    """Call a function of the program, in one process for all the tests."""
    node = shutil.which("node")
    assert node, "node is not on PATH."
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "encoding": "utf-8"}
    modules = tmp_path_factory.mktemp("modules")
    (modules / "vscode.js").touch()  # One file imports the editor's API, for parts not used here.
    command, variables = [node, "--input-type=module", "--eval", PROGRAM], {"NODE_PATH": modules}
    with subprocess.Popen(command, env=os.environ | variables, **pipes) as process:

        def call(*words):
            print(json.dumps(words), file=process.stdin, flush=True)
            return json.loads(process.stdout.readline())

        yield call


@pytest.mark.parametrize(
    ("reply", "files"),
    [
        ('```py title="a/b.py"\nx\n```', [["a/b.py", "x\n"]]),
        ("```py:a.py\r\nx\r\n```", [["a.py", "x\n"]]),
        ("```cs\n// file: A.cs\nx\n```", [["A.cs", "// file: A.cs\nx\n"]]),
        ("```py\n# os.path\n```", [[None, "# os.path\n"]]),
        ("```py\n# a/b.py\n```", [["a/b.py", "# a/b.py\n"]]),
        ("```Dockerfile\nx\n```", [[None, "x\n"]]),
        ("**a.py**\n\n```\nx\n```\n```\ny\n```", [["a.py", "x\n"], [None, "y\n"]]),
        (
            "1. Put this in `a.py`:\n   ```py\n   if x:\n       y\n   ```",
            [["a.py", "if x:\n    y\n"]],
        ),
        (
            "```py\nx\n```\nSave this as `a.py` and run it:\n```sh\ny\n```",
            [["a.py", "x\n"], [None, "y\n"]],
        ),
        ("```py\nx\n```\nSave this as `a.py`:\n```py\ny\n```", [[None, "x\n"], ["a.py", "y\n"]]),
        ("It needs Node.js\n~~~sh\nx", [[None, "x\n"]]),
        ("````md\n```\nx\n```\n````", [[None, "```\nx\n```\n"]]),
        ('{"summary": "Done.", "files": {"A.cs": "x"}}', [["A.cs", "x\n"]]),
        ('{"files": 2}', [[None, '{"files": 2}\n']]),
    ],
)
def test_the_code_in_a_reply_is_found_with_its_path(call, reply, files):
    blocks = [each for each in call("blocksOf", reply) if each["kind"] == "code"]
    assert [[each.get("path"), each["code"]] for each in blocks] == files


@pytest.mark.parametrize(
    ("sentence", "language", "path"),
    [
        ("Save this as `util.py`", "python", "util.py"),
        ("Save the following code to src/util.py.", "", "src/util.py"),
        ("Import `old.py`, and save this as **new.py**, please.", "py", "new.py"),
        ("Create a file named `build.zig` with this:", "zig", "build.zig"),
        ("Add this to your `.gitignore`:", "", ".gitignore"),
        ("Create a `Dockerfile`:", "dockerfile", "Dockerfile"),
        ("### 2. `app/[id]/page.tsx`", "typescript", "app/[id]/page.tsx"),
        ("**File:** `données.py`", "python", "données.py"),
        ("Your tests (`test_a.py`):", "python", "test_a.py"),
        ("`util.py` should look like this.", "python", "util.py"),
        ("Use `os.path`:", "python", None),
        ("Use `os.path`:", "", None),
        ("**System.Text.Json**", "", None),
        ("Call the function in `response.json`:", "python", None),
        ("Replace `res.json()` with this:", "", None),
        ("Switch to `console.log`:", "js", None),
        ("The key is in `process.env`:", "js", None),
        ("Here it is in Node.js:", "javascript", None),
        ("Run `app.py`:", "bash", None),
        ("Unlike `old.py`, this one is quick.", "python", None),
        ("Go to https://example.com/a.py", "python", None),
        ("Update to 3.12:", "", None),
    ],
)
def test_only_the_name_of_a_file_is_taken_for_one(call, sentence, language, path):
    assert call("blocksOf", f"{sentence}\n```{language}\nx\n```")[-1].get("path") == path


IF = "if a:\n    b\n"
FITTED = "def f():\n    if a:\n        b\n    z\n"


@pytest.mark.parametrize(
    ("marked", "code", "expected"),
    [
        ("def f():\n    «x»\n    z\n", IF, FITTED),
        ("def f():\n  «  x»\n    z\n", IF, FITTED),
        ("def f():\n«    x\n»    z\n", IF, FITTED),
        ("def f():«\n    x\n    »z\n", IF, FITTED),
        ("def f():\n    «x»\n    z\n", "    if a:\n        b\n", FITTED),
        ("def f():\n    «x»\n    z\n", "\n        if a:\n            b\n\n", FITTED),
        ("def f():\n    «x»\n    z\n", "if a:\n        b\n", FITTED),
        ("def f():\n    «x»\n    z\n", "if a:\n\tb\n", FITTED),
        ("def f():\n«    »\n    z\n", IF, FITTED),
        ("def f():\n    «x»\n", "a\n    b\n", "def f():\n    a\n    b\n"),
        ("def f():\n    «x»\n", "a\n\nb\n", "def f():\n    a\n\n    b\n"),
        (
            "def f():\n    «x»\n",
            "if a:  # Why.\n    b\n",
            "def f():\n    if a:  # Why.\n        b\n",
        ),
        ("def f():\n\t«x»\n", IF, "def f():\n\tif a:\n\t\tb\n"),
        ("def f():\n\t«x»\n", "    if a:\n        b\n", "def f():\n\tif a:\n\t\tb\n"),
        ("def f():\n\t«x»\n", "\tif a:\n\t\tb\n", "def f():\n\tif a:\n\t\tb\n"),
        ("«x»\nif y:\n\tz\n", "if a:\n  b\n", "if a:\n\tb\nif y:\n\tz\n"),
        ("if y:\r\n«    x\r\n»z\r\n", "a\n", "if y:\r\n    a\r\nz\r\n"),
        (
            "if y:\n    x = «1»  # c\n",
            "[\n    2,\n]\n",
            "if y:\n    x = [\n        2,\n    ]  # c\n",
        ),
        ("if y:\n    f(«1»)\n", "    f(2)\n", "if y:\n    f(2)\n"),
        ("if y:\n    f(«1»)\n", "g(2)\n", "if y:\n    f(g(2))\n"),
        ("if y:\n    «x\nz»\n", "    a\nb\n", "if y:\n    a\nb\n"),
        ("k:\n  «- x»\n", "- a: 1\n  b: 2\n", "k:\n  - a: 1\n    b: 2\n"),
        ("if y:\n    «x»\n", 's = """\ndata\n"""\nb\n', 'if y:\n    s = """\ndata\n"""\n    b\n'),
        ("def f():\n    «x»\n", '"""A\nb\n"""\n', 'def f():\n    """A\n    b\n    """\n'),
    ],
)
def test_code_is_indented_as_the_selection_is(call, marked, code, expected):
    text = marked.replace("«", "").replace("»", "")
    edit = call("fit", text, {"start": marked.index("«"), "end": marked.index("»") - 1}, code)
    assert text[: edit["start"]] + edit["text"] + text[edit["end"] :] == expected


JSON, EVENTS, SILENT = "application/json", "text/event-stream", "URL is not answering"


@pytest.mark.parametrize(
    ("kind", "start", "then", "is_alive", "heard"),
    [
        (JSON, "", "hangs", False, [SILENT]),
        (JSON, '{"a":', "hangs", False, [SILENT]),
        (JSON, "", "hangs", True, [SILENT]),
        (JSON, '{"a":', "drops", True, ["The connection to URL was lost"]),
        (EVENTS, "", "hangs", False, [SILENT]),
        (EVENTS, "data: 1\n\n", "hangs", True, [1, SILENT]),
        (EVENTS, "data: 1\n\n", "goes on", True, [1, 2]),
    ],
)
def test_no_request_waits_for_ever_and_a_quiet_stream_is_kept(
    call, kind, start, then, is_alive, heard
):
    assert call("hear", kind, start, then, is_alive) == heard


def test_a_refused_answer_is_reported_while_the_reply_is_still_open(call):
    assert call("answerLate") == "Too late."
