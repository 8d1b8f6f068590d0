"""A warm `callboard list` and `select` of real agents, beside `llm models` in the same run.

    python benchmarks/catalog.py [--large]

It copies the Markdown and TOML agents under `$CALLBOARD_SHARED/corpus`, renamed so that none
shadows another, until there are 1,000. `--large` takes minutes: it adds 10,000 agents, and one crew
in a repository of 200,000 other files and in one of 100. Compile bytecode first:
pip does, uv does not.
"""

from __future__ import annotations

import itertools
import json
import os
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROUNDS = 9
COLLECTIONS = ("claude-*", "copilot-awesome", "gemini", "codex")
TASK = "review my python code for security problems"
BIN = Path(sys.executable).parent


def fill(folder: Path, corpus: Path, count: int) -> None:
    """Copy `count` agents into `folder`."""
    found = (file for pattern in COLLECTIONS for file in corpus.glob(f"{pattern}/**/*"))
    files = sorted(f for f in found if f.suffix in (".md", ".toml") and f.name != "README.md")
    for number, file in zip(range(count), itertools.cycle(files)):
        text = re.sub(r"(?m)^name(: *| = \")[\"']?", rf"\g<0>n{number}-", file.read_text(), count=1)
        target = folder / f"{number // 100}" / f"n{number}-{file.name}"
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_text(text)


def fill_repository(root: Path, count: int) -> None:
    """Write a repository of `count` files, ten to a folder, with one crew deep inside it."""
    names = [*(f"module{number}.py" for number in range(7)), "README.md", "ci.yaml", "data.json"]
    for number in range(count // len(names)):
        folder = (
            root / "packages" / f"p{number // 400}" / f"m{number // 20 % 20}" / f"d{number % 20}"
        )
        folder.mkdir(parents=True)
        for name in names:
            (folder / name).write_text("# Nothing of interest.\n")
    (root / ".gitignore").write_text("build/\n*.pyc\n")
    (folder / "agents.yaml").write_text("scout: {role: Scout, goal: Look., backstory: Keen.}\n")


def measure(command: list[str]) -> tuple[float, float]:
    """Return a command's seconds and its peak megabytes."""
    started = time.perf_counter()
    quiet = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
    child = subprocess.Popen(command, **quiet)
    _, status, usage = os.wait4(child.pid, 0)
    child.returncode = os.waitstatus_to_exitcode(status)
    assert child.returncode == 0, command
    return time.perf_counter() - started, usage.ru_maxrss / 1024


def main(folder: Path, corpus: Path, *, large: bool) -> bool:
    """Print each figure beside its target, and say whether all are met."""
    os.environ.setdefault("HF_HOME", str(Path.home() / ".cache" / "huggingface"))
    os.environ.update(HOME=str(folder / "user"), CALLBOARD_HOME=str(folder / "home"))
    for name in ("CLAUDE_CONFIG_DIR", "CODEX_HOME", "XDG_CONFIG_HOME"):
        os.environ.pop(name, None)
    (folder / "user").mkdir()
    callboard, llm = str(BIN / "callboard"), shutil.which("llm") or str(BIN / "llm")
    commands = {"llm models": [llm, "models"], "llm --help": [llm, "--help"]}
    commands["--help"] = [callboard, "--help"]
    for count in (1000, 10_000) if large else (1000,):
        fill(team := folder / str(count) / f"team{count}", corpus, count)
        command = [callboard, "list", "--project", str(team.parent), "--source", str(team)]
        commands[f"list {count}"] = command
        print(f"cold list of {count:,}: {measure(command)[0]:.2f} s")
        listed = subprocess.check_output([*command, "--format", "json"], stderr=subprocess.DEVNULL)
        assert sum(a["source"] == f"team{count}" for a in json.loads(listed)["agents"]) == count
    select = [callboard, "select", TASK, *commands["list 1000"][2:]]
    for name, embeddings in (("words", "off"), ("semantic", "on")):
        command = ["env", f"CALLBOARD_EMBEDDINGS={embeddings}", *select]
        commands[f"select {name}"] = command
        print(f"first select among 1,000, {name}: {measure(command)[0]:.2f} s")
        chosen = subprocess.check_output([*command, "--format", "json"], stderr=subprocess.DEVNULL)
        assert (b"has a similarity of" in chosen) == (embeddings == "on")
    for count in (100, 200_000) if large else ():
        fill_repository(root := folder / f"repository{count}", count)
        commands[f"{count} files"] = command = [callboard, "list", "--project", str(root)]
        print(f"cold list among {count:,} files: {measure(command)[0]:.2f} s")
        assert b":scout" in subprocess.check_output([*command, "--format", "json"])
    samples = [{name: measure(each) for name, each in commands.items()} for _ in range(ROUNDS)]
    rows = [
        ("list of 1,000 / llm models", "list 1000", "llm models", 0, 0.22),
        ("list of 10,000 / 1,000, time", "list 10000", "list 1000", 0, 12),
        ("list of 10,000 / 1,000, memory", "list 10000", "list 1000", 1, 12),
        ("select by words / llm models", "select words", "llm models", 0, 0.4),
        ("select, semantic / llm models", "select semantic", "llm models", 0, 0.8),
        ("list among 200,000 files / 100", "200000 files", "100 files", 0, 2),
        ("--help / llm --help", "--help", "llm --help", 0, 0.12),
    ]
    met = True
    for label, *names, column, most in rows:
        if not commands.keys() >= {*names}:
            continue
        one, other = (statistics.median(s[name][column] for s in samples) for name in names)
        unit = ("s", "MB")[column]
        print(f"{label:32} {one:.2f} / {other:.2f} {unit} = {one / other:.2f}  (at most {most})")
        met &= one / other <= most
    return met


if __name__ == "__main__":
    shared = Path(os.environ.get("CALLBOARD_SHARED", "../shared")).resolve()
    if not shared.is_dir():
        print("Skipped: CALLBOARD_SHARED names no folder.")
        sys.exit()
    with tempfile.TemporaryDirectory() as temporary:
        sys.exit(not main(Path(temporary), shared / "corpus", large="--large" in sys.argv))
