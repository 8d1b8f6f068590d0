"""Follows a page from top to bottom, as its reader would.

| Block | What is done with it |
|---|---|
| `sh` | Each command is run, and must exit 0 unless its comment says `exits N`. |
| `console` | The same, and what follows a `$` command must be in its output. `…` is any text. |
| `python` | It is run in the page's namespace, and so are the tests that it defines. |
| `yaml`, `toml`, `markdown` | It is saved as a workflow, the settings or an agent, and checked. |
| `json` | It is parsed. |
| `text` | It must be in the output of a `python` block just above it. |

A file is kept for the rest of the page if it is named, by a first line such as `# routing.yaml` or
by `<!-- file: PATH -->` above it. Under `<!-- not run: REASON -->`, a block is only parsed.
A file with a mistake on purpose lists its codes, as in `<!-- check finds: too-powerful -->`.

The model answers "Done." unless `<!-- the model replies: [REPLY, ...] -->` above a block lists its
next replies, in YAML. A reply is a text, in which `{result}` is the last tool's result, or a tool
call such as `{read_file: {path: a.txt}}`.
"""

import importlib
import inspect
import io
import json
import os
import re
import shlex
import shutil
import socket
import subprocess
import sys
import threading
import tomllib
from contextlib import ExitStack, redirect_stdout
from pathlib import Path
from types import ModuleType

import click
import pytest
import uvicorn
import yaml

from callboard.cli.main import main
from callboard.testing import ToolCall

PLACES = {
    "yaml": "workflows/example.yaml",
    "toml": "callboard.toml",
    "markdown": "agents/example.md",
}
PARSERS = {
    "json": json.loads,
    "markdown": str,
    "python": lambda text: compile(text, "example", "exec"),
    "toml": tomllib.loads,
    "yaml": yaml.safe_load,
}
BUILT_IN = ("cat", "eval", "mkdir")
PROGRAMS = ("curl", "git", "jq")
GIT_IDENTITY = {
    f"GIT_{role}_{key}": value
    for role in ("AUTHOR", "COMMITTER")
    for key, value in (("NAME", "Reader"), ("EMAIL", "reader@example.com"))
}


class Reader(ExitStack):
    def __init__(self, request):
        super().__init__()
        self.fixture = request.getfixturevalue
        self.module = ModuleType("example")
        self.fixture("monkeypatch").setitem(sys.modules, "example", self.module)
        self.fixture("monkeypatch").syspath_prepend(self.fixture("project"))
        self.callback(forget_modules, self.fixture("project"))
        self.port = None

    def follow(self, block):
        shell = block.language in ("sh", "console")
        if block.language in ("text", ""):
            return
        assert shell or block.language in PARSERS, "Fence it, with a language that is tested."
        replies = yaml.safe_load(block.notes.get("the model replies", "[]"))
        self.fixture("scripted_model").reply(*map(scripted, replies))
        if "not run" in block.notes:
            parse_commands(block) if shell else PARSERS[block.language](block.text)
        elif shell:
            for line, shown in commands(block):
                assert_shows(self.run(line), shown)
        elif block.language == "python":
            assert_shows(self.execute(block), block.output)
        elif block.language == "json":
            json.loads(block.text)
        else:
            self.check(block)

    def execute(self, block):
        if block.file:
            self.fixture("write")(block.file, block.text)
            importlib.invalidate_caches()  # A later block may import it.
        names = vars(self.module)
        with redirect_stdout(io.StringIO()) as printed:
            exec(compile(block.text, block.place, "exec"), names)
        for test in [names.pop(name) for name in list(names) if name.startswith("test_")]:
            test(*map(self.fixture, inspect.signature(test).parameters))
        return printed.getvalue()

    def check(self, block):
        file = self.fixture("write")(block.file or PLACES[block.language], block.text)
        cli = self.fixture("cli")
        found = cli("check", "--format", "json").json["diagnostics"]
        # The project stays untrusted, so that no address in an example is ever contacted.
        found = [each for each in found if each["code"] != "untrusted"]
        assert {each["code"] for each in found} == {*block.notes.get("check finds", "").split()}, (
            found
        )
        if block.language == "markdown":
            assert cli("show", file, *["--source", file] * (".." in file.parts)).status == 0
        if not block.file:
            file.unlink()

    def run(self, line):
        program, *arguments = words = shlex.split(line.replace("\\\n", ""), comments=True)
        if program == "uvicorn":
            return self.serve_application(arguments)
        if words[:5] == ["python", "-m", "pip", "install", "-e"]:
            return self.install(Path(words[5]))
        if program != "callboard":
            return self.run_in_shell(line)
        if arguments[0] == "serve":
            return self.serve(arguments)
        end = next((at for at, word in enumerate(words) if word in (">", "|")), len(words))
        result = self.fixture("cli")(*words[1:end])
        assert result.status == expected_status(line), f"{line}\n{result}"
        match words[end:]:
            case [">", file]:
                self.fixture("write")(file, result.out.encode())
                return result.err
            case ["|", *rest]:
                return self.run_in_shell(shlex.join(rest), result.out)
        return result.err + result.out

    def run_in_shell(self, line, input=""):
        program = line.split()[0]
        # Any other might install something, or never end.
        assert program in (*BUILT_IN, *PROGRAMS), f"Put <!-- not run: WHY --> above: {line}"
        if program in PROGRAMS and not shutil.which(program):
            pytest.skip(f"The rest of the page needs {program}.")
        if program == "curl":
            assert self.port, "The page has started no server."
            line, changes = re.subn(r"127\.0\.0\.1:9500", f"127.0.0.1:{self.port}", line)
            assert changes == 1
            line = line.replace("curl", "curl --fail-with-body --noproxy '*'", 1)
        path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
        done = subprocess.run(
            ["bash", "-ec", line],
            input=input,
            env={**os.environ, **GIT_IDENTITY, "PATH": path},
            capture_output=True,
            text=True,
            timeout=120,
            check=False,
        )
        assert done.returncode == expected_status(line), f"{line}\n{done.stdout}{done.stderr}"
        return done.stdout + done.stderr

    def install(self, folder):
        """Make a plugin's package and its entry point visible, as pip would, with no download."""
        project = tomllib.loads((folder / "pyproject.toml").read_text())["project"]
        ((name, module),) = project["entry-points"]["callboard"].items()
        self.fixture("install")(name, "", distribution=project["name"])
        self.fixture("monkeypatch").syspath_prepend((folder / "src").resolve())
        assert folder.resolve() in Path(importlib.import_module(module).__file__).parents
        return ""

    def serve_application(self, arguments):
        """Serve the page's own application from a thread, on a free port."""
        module, _, name = arguments[0].partition(":")
        assert Path(f"{module}.py").is_file()
        listener = self.enter_context(socket.create_server(("127.0.0.1", 0)))
        self.port = listener.getsockname()[1]
        server = uvicorn.Server(uvicorn.Config(getattr(self.module, name), log_config=None))
        thread = threading.Thread(target=server.run, args=[[listener]])
        thread.start()
        self.callback(thread.join)
        self.callback(setattr, server, "should_exit", True)
        return ""

    def serve(self, arguments):
        """Leave a server running, on a free port that stands for the default one."""
        command = [sys.executable, "-m", "callboard", *arguments, "--port", "0"]
        server = subprocess.Popen(
            command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
        )
        self.enter_context(server)
        self.callback(server.kill)
        said = ""
        for line in server.stdout:
            said += line
            if address := re.search(r"http://127\.0\.0\.1:(\d+)", line):
                self.port = address[1]
                return said.replace(f":{self.port}", ":9500")
        raise AssertionError(f"The server did not start:\n{said}")


def forget_modules(folder):
    """Keep the modules that one page has imported from its project out of later tests."""
    for file in folder.glob("*.py"):
        if getattr(sys.modules.get(file.stem), "__file__", None) == str(file):
            del sys.modules[file.stem]


def scripted(reply):
    if isinstance(reply, dict):
        return [ToolCall(*each) for each in reply.items()]
    return lambda asked: reply.replace("{result}", "".join(asked.tool_results[-1:]))


def expected_status(line):
    said = re.search(r"#.*\bexits (\d+)", line)
    return int(said[1]) if said else 0


def commands(block):
    """Yield each command of a shell block, with the output that is shown for it."""
    if block.language == "sh":
        yield from ((line, "") for line in block.text.splitlines() if line)
        return
    for entry in re.split(r"^\$ ", block.text, flags=re.MULTILINE)[1:]:
        line, *rest = entry.splitlines()
        while line.endswith("\\") or re.sub(r'"[^"\n]*"', "", line).count("'") % 2:
            line += f"\n{rest.pop(0)}"
        yield line, "\n".join(rest)


def assert_shows(output, shown):
    parts = (re.escape(" ".join(part.split())) for part in shown.split("…"))
    assert re.search(".*".join(parts), " ".join(output.split())), f"The output is:\n{output}"


def parse_commands(block):
    for line, _ in commands(block):
        for part in line.split("&&"):
            program, *arguments = shlex.split(part, comments=True)
            if Path(program).name == "callboard":
                command, rest = find_command(arguments)
                command.make_context(command.name, rest)


def find_command(arguments):
    """Return the command that these arguments lead to, and those that are left for it."""
    command, rest = main, list(arguments)
    while isinstance(command, click.Group) and rest and re.fullmatch(r"[a-z]+", rest[0]):
        command = command.get_command(click.Context(command), rest.pop(0))
        assert command, f"There is no such command: callboard {shlex.join(arguments)}"
    return command, rest
