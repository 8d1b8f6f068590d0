"""The dashboard's JavaScript against the types in its comments."""

import shutil
import subprocess
from importlib.resources import files

import pytest

pytestmark = pytest.mark.service


@pytest.fixture(scope="module")
def tsc(tmp_path_factory):
    """At this scope it is installed before HOME is replaced, so npm finds its own settings."""
    folder, npm = tmp_path_factory.mktemp("typescript"), shutil.which("npm")
    assert npm, "npm is not on PATH."
    options = ["--prefix", folder, "--no-audit", "--ignore-scripts"]
    subprocess.run([npm, "install", *options, "typescript@7"], check=True)
    return folder / "node_modules/.bin/tsc"


def test_the_source_is_well_typed(tsc):
    command = [tsc, "--project", files("callboard_server.dashboard")]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert (done.returncode, done.stdout) == (0, "")
