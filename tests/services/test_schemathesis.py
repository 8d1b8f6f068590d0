"""Schemathesis sends a real server whatever its OpenAPI allows, and much that it does not."""

import shutil
import subprocess
import sys

import pytest

pytestmark = pytest.mark.service

# Known names take the generated bodies past the 404, to the code that edits and runs.
SETTINGS = """
[dictionaries.agents]
values = ["own", "foreign", "folder"]

[dictionaries.runs]
values = ["ask"]

[parameters]
"path.name" = { dictionary = "agents", probability = 0.7 }
"path.id" = { dictionary = "agents", probability = 0.3 }
"body.agent" = { dictionary = "agents", probability = 0.5 }
"body.workflow" = { dictionary = "runs", probability = 0.5 }
"query.wait" = 0
"""


def test_no_request_gets_a_server_error_or_an_undescribed_answer(write, scripted_model, tmp_path):
    program = shutil.which("schemathesis")
    assert program, "schemathesis is not on PATH."
    scripted_model.always("Done.")
    write("agents/own.md", "---\nname: own\ndescription: Ours.\n---\nHelp.")
    write(".claude/agents/foreign.md", "---\nname: foreign\ndescription: Theirs.\n---\nHelp.")
    write("agents/folder/agent.json", '{"name": "folder", "description": "A blueprint."}')
    write("workflows/ask.yaml", "steps: [{id: a, approval: Go?}, {id: b, agent: own}]")
    (tmp_path / "schemathesis.toml").write_text(SETTINGS)

    command = [sys.executable, "-m", "callboard", "serve", "--port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            line = next(line for line in server.stderr if line.startswith("Serving"))
            url = next(word for word in line.split() if word.startswith("http://"))
            checks = "not_a_server_error,response_schema_conformance,status_code_conformance"
            options = ["--checks", checks, "--seed", "8", "--max-examples", "30", "--no-color"]
            options += ["--exclude-path", "/api/changes"]  # That stream never ends.
            found = subprocess.run(
                [program, "run", f"{url}/openapi.json", *options],
                cwd=tmp_path,
                capture_output=True,
                text=True,
                timeout=900,
                check=False,
            )
        finally:
            server.terminate()
            log = server.communicate()[1]

    print(found.stdout)
    assert found.returncode == 0, found.stderr + log
    assert "Traceback" not in log, log
