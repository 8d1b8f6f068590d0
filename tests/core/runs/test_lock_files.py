def test_a_run_leaves_no_lock_file(cli, write, tmp_path):
    write("workflows/ask.yaml", "steps: [{id: a, approval: Sure}]")

    assert cli("workflow", "run", "ask", "--run-id", "r").status == 3
    assert cli("runs", "approve", "r").status == cli("runs", "list").status == 0

    assert list((tmp_path / "home/locks").iterdir()) == []
