import pytest

from callboard import Agent, Callboard, ErrorPolicy, ValidationError, agent, hookimpl

GOOD = """
    from callboard import agent, hookimpl

    @agent
    def hello(name: str) -> str:
        "Greet."
        print("noise")
        return f"hello {name}"

    @hookimpl
    def callboard_agents():
        yield hello
"""
HOOK = "import sys\nfrom callboard import *\n@hookimpl\n"

FAULTS = {
    "raises on import": ("raise RuntimeError('boom')", "plugin-import", "boom"),
    "exits on import": ("import sys; sys.exit(3)", "plugin-import", "sys.exit(3)"),
    "does not compile": ("def (", "plugin-import", "SyntaxError"),
    "lacks a dependency": ("import not_installed", "plugin-import", "not_installed"),
    "raises in a hook": (f"{HOOK}def callboard_agents(): 1/0", "plugin-hook", "ZeroDivision"),
    "exits in a hook": (f"{HOOK}def callboard_agents(): sys.exit()", "plugin-hook", "sys.exit"),
    "raises in a generator": (f"{HOOK}def callboard_agents(): yield 1/0", "plugin-hook", "Zero"),
    "has a wrong signature": (f"{HOOK}def callboard_agents(cfg): ...", "plugin-signature", "cfg"),
    "misspells a hook": (
        f"{HOOK}def callboard_agnets(): ...",
        "plugin-unknown-hook",
        "Did you mean callboard_agents",
    ),
    "forgets the marker": ("def callboard_agents(): ...", "plugin-unmarked-hook", "hookimpl"),
    "has no hook": ("x = 1", "plugin-no-hooks", "no hook"),
    "returns no list": (f"{HOOK}def callboard_agents(): return 'x'", "plugin-type", "str"),
    "returns wrong items": (f"{HOOK}def callboard_agents(): return [1]", "plugin-type", "int"),
    "has an async hook": (f"{HOOK}async def callboard_agents(): ...", "plugin-type", "coroutine"),
    "takes a name": (
        f"{HOOK}def callboard_output_renderers(): return [OutputRenderer('json', str)]",
        "plugin-clash",
        "plugin renderers",
    ),
}


@pytest.mark.parametrize(("source", "code", "words"), FAULTS.values(), ids=FAULTS)
def test_a_bad_plugin_is_a_diagnostic_and_the_rest_work(install, cli, source, code, words):
    install("bad", source)
    install("good", GOOD)

    problems = cli("plugins", "--format", "json").json["diagnostics"]
    result = cli("run", "you", "--agent", "hello", "--format", "json", "--engine", "memory")

    [problem] = [each for each in problems if each["plugin"] == "bad"]
    assert (problem["level"], problem["code"]) == ("error", code)
    assert words in f"{problem['message']} {problem['fix']}"
    assert (result.status, result.json["output"]) == (0, "hello you")
    assert code in result.err


def test_plugins_shows_distribution_additions_and_load_time(install, cli):
    install("good", GOOD)

    [good] = [p for p in cli("plugins", "--format", "json").json["plugins"] if p["name"] == "good"]

    assert (good["distribution"], good["version"]) == ("plugin-good", "1.0")
    assert good["adds"] == {"agents": ["hello"]}
    assert isinstance(good["load_ms"], float)
    assert "agents: hello" in cli("plugins", "list").out


def test_two_distributions_with_one_entry_point_name_are_both_named(install):
    install("good", GOOD, distribution="first")
    install("good", GOOD, distribution="second")

    [clash] = [each for each in Callboard().diagnostics if each.plugin == "good"]

    assert "first and second" in clash.message


def test_a_missing_extra_is_not_a_broken_plugin(install):
    install("heavy", "import not_installed", extras="[gpu]")

    [heavy] = [each for each in Callboard().plugins() if each.name == "heavy"]

    assert heavy.status == "unavailable"
    assert [(d.level, "[gpu]" in d.fix) for d in heavy.diagnostics] == [("note", True)]


def test_a_disabled_plugin_is_not_even_imported(install, write, project):
    install("bad", "open('imported', 'w')")
    write("callboard.toml", '[plugins]\ndisable = ["bad"]')

    assert [p.status for p in Callboard().plugins() if p.name == "bad"] == ["disabled"]
    assert not (project / "imported").exists()


@pytest.mark.parametrize(
    ("source", "state"),
    [(None, "not installed"), ("1/0", "broken"), (f"{HOOK}def callboard_agents(): 1/0", "broken")],
)
def test_a_required_plugin_must_work(install, write, cli, source, state):
    if source:
        install("needed", source)
    write("callboard.toml", '[plugins]\nrequire = ["needed"]')

    result = cli("list")

    assert result.status == 2
    assert f"'needed', which is {state}" in result.err


def test_a_required_project_plugin_names_its_missing_file(write, cli):
    write("callboard.toml", '[plugins]\nrequire = ["project"]')

    result = cli("list")

    assert result.status == 2
    assert "has no callboardfile.py" in " ".join(result.err.split())


def test_without_discovery_the_core_is_empty():
    board = Callboard(discover=False)

    assert board.plugins() == []
    assert board.agents() == []


def test_without_strategies_capabilities_can_be_queried_and_no_filter_is_ignored():
    board = Callboard(discover=False)
    for name in "ab":
        board.register(Agent(name=name, capabilities=[name], tags=["internal"]))

    assert [each.name for each in board.agents(capabilities=["b"])] == ["b"]
    for ask in (lambda: board.agents(context="external"), lambda: board.select("a task")):
        with pytest.raises(ValidationError, match="No selection strategy"):
            ask()


def test_a_given_object_stands_in_for_the_installed_plugin_of_its_name():
    class Policies:
        @hookimpl
        def callboard_error_policies(self):
            return [ErrorPolicy("mine", lambda setback: None)]

    board = Callboard(plugins={"policies": Policies()})

    adds = [p.adds for p in board.plugins() if p.name == "policies" and p.status == "loaded"]
    assert adds == [{"error_policies": ["mine"]}]


def test_boards_share_nothing(make_board):
    @agent
    def one() -> int:
        return 1

    first, second = make_board(one), make_board()

    assert first.get("one") is not None
    assert second.get("one") is None


def test_an_unknown_engine_is_refused():
    with pytest.raises(ValidationError, match="no engine 'mongo'"):
        Callboard(engine="mongo")


def test_a_plugin_adds_a_command_that_help_lists_without_importing_it(install, process):
    install(
        "greeter",
        """
        from callboard import Command, hookimpl

        @hookimpl
        def callboard_commands():
            return [Command("greet", "Say hello.", "not_installed:command")]
        """,
    )

    assert "Say hello." in process("--help").out
    broken = process("greet")
    assert (broken.status, "not_installed" in broken.err) == (1, True)


def test_a_lone_plugin_is_told_to_come_in_a_list():
    with pytest.raises(ValidationError, match=r"plugins=\[module\]"):
        Callboard(plugins=object())
