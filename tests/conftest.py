"""Every test has its own HOME, and works in its own empty project."""

import gc
import importlib
import json
import os
import subprocess
import sys
import textwrap
from dataclasses import dataclass
from pathlib import Path

import pytest
from click.testing import CliRunner
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

# With so many libraries loaded, collecting garbage as often as usual takes much of the tests' time.
gc.set_threshold(50_000)

pytest_plugins = ["temporal_fixtures"]

ROOT = Path(__file__).parent.parent
SHARED = (ROOT / os.environ.get("CALLBOARD_SHARED", "../shared")).resolve()


def pytest_collection_finish():
    gc.freeze()  # What has been imported stays to the end.


@pytest.fixture(autouse=True)
def project(tmp_path, callboard_home, monkeypatch):
    folder = tmp_path / "project"
    (folder / ".git").mkdir(parents=True)
    monkeypatch.chdir(folder)
    return folder


@pytest.fixture
def shared():
    if not SHARED.is_dir():
        pytest.skip("CALLBOARD_SHARED names no folder")
    return SHARED


@pytest.fixture
def write(project):
    """Write a file, relative to the project. Text is dedented; bytes go as they are."""

    def write(path, content=""):
        file = project / path
        file.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, str):
            content = textwrap.dedent(content).lstrip("\n").encode()
        file.write_bytes(content)
        return file

    return write


@dataclass
class Result:
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture
def cli():
    """Run `callboard` in this process. A traceback fails the test."""
    from callboard.cli.main import main  # It restores the collector's settings as of this import.

    def cli(*arguments, input=None):
        result = CliRunner().invoke(main, [*map(str, arguments)], input, catch_exceptions=False)
        return Result(result.exit_code, result.stdout, result.stderr)

    return cli


@pytest.fixture
def process():
    """Run `callboard` in a process of its own."""

    def process(*arguments, **options):
        command = [sys.executable, "-m", "callboard", *map(str, arguments)]
        done = subprocess.run(
            command, capture_output=True, text=True, timeout=120, check=False, **options
        )
        assert "Traceback" not in done.stderr, done.stderr
        return Result(done.returncode, done.stdout, done.stderr)

    return process


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Install a one-module plugin with real entry-point metadata, for subprocesses too."""
    site = tmp_path / "site"
    site.mkdir()
    monkeypatch.syspath_prepend(site)
    monkeypatch.setenv("PYTHONPATH", str(site))
    modules = []

    def install(name, source, *, distribution=None, extras=""):
        module = (distribution or f"plugin_{name}").replace("-", "_")
        modules.append(module)
        (site / f"{module}.py").write_text(textwrap.dedent(source))
        metadata = site / f"{module}-1.0.dist-info"
        metadata.mkdir()
        (metadata / "METADATA").write_text(f"Name: {module.replace('_', '-')}\nVersion: 1.0\n")
        (metadata / "entry_points.txt").write_text(f"[callboard]\n{name} = {module} {extras}\n")
        importlib.invalidate_caches()

    yield install
    for module in modules:
        sys.modules.pop(module, None)
