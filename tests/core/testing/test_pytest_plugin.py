"""Everyone who installs Callboard gets its pytest plugin, so it must stay out of their way."""

import subprocess
import sys

STRANGERS_TEST = """
    import os, sys

    def test_nothing_of_callboards_is_at_work(request):
        assert request.config.pluginmanager.has_plugin("callboard")
        plugin = request.config.pluginmanager.get_plugin("callboard")
        assert [name for name in dir(plugin) if name.startswith("pytest_")] == []
        assert request.fixturenames == ["request"]
        assert os.environ["CALLBOARD_MODEL"] == "mine"
        assert {name for name in sys.modules if name.startswith("callboard")} == {
            "callboard", "callboard.testing", "callboard.testing.fixtures"
        }
        assert not {"click", "pydantic", "platformdirs", "yaml"} & set(sys.modules)
"""


def test_it_adds_no_import_hook_option_or_autouse_fixture_to_another_run(write, monkeypatch):
    monkeypatch.setenv("CALLBOARD_MODEL", "mine")
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    file = write("test_stranger.py", STRANGERS_TEST)

    command = [sys.executable, "-m", "pytest", "-q", "-p", "callboard", file]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120, check=False)

    assert done.returncode == 0, done.stdout
