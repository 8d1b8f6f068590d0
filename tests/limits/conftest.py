import json
import os
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest


@pytest.fixture(scope="session")
def forker():
    command = [sys.executable, Path(__file__).with_name("capped.py")]
    with subprocess.Popen(command, stdin=-1, stdout=-1, text=True, bufsize=1) as child:
        yield child


@pytest.fixture
def capped(forker, tmp_path):
    """Run `callboard` with little memory and time. Running out of either fails the test."""

    def capped(*arguments, stdin=os.devnull):
        out, err = tmp_path / "out", tmp_path / "err"
        for stream in (out, err):
            stream.write_text("")
        order = [arguments, os.getcwd(), dict(os.environ), [stdin, out, err]]
        print(json.dumps(order, default=str), file=forker.stdin)
        done = SimpleNamespace(status=int(forker.stdout.readline()))
        done.out, done.err = out.read_text(), err.read_text()
        assert done.status >= 0, "It was killed."
        assert "Traceback" not in done.err
        assert "MemoryError" not in done.out + done.err
        return done

    return capped
