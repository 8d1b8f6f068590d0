import pytest

from callboard import Callboard, ValidationError


def test_an_overlay_labels_the_agents_that_match(agent_file, write):
    agent_file(".claude/agents/python-pro.md")
    agent_file(".claude/agents/rust-pro.md")
    write(
        "callboard.toml",
        """
        [agents."claude:python-*"]
        capabilities = ["coding"]
        languages = ["Python"]
        priority = 30

        [agents.rust_pro]
        status = "inactive"
        """,
    )
    board = Callboard()

    python, rust = board.agent("python-pro"), board.agent("rust-pro")
    assert (python.capabilities, python.languages, python.priority) == (
        ("coding",),
        ("python",),
        30,
    )
    assert (rust.status, rust.priority) == ("inactive", 50)


@pytest.mark.parametrize(
    ("overlay", "tags"),
    [
        ('tags = ["internal"]', ("db", "external", "internal")),
        ('visibility = "internal"', ("db", "internal")),
    ],
)
def test_tags_add_and_only_visibility_replaces_the_audience(agent_file, write, overlay, tags):
    agent_file("agents/a.md", tags="db, external")
    write("callboard.toml", f"[agents.a]\n{overlay}")

    assert Callboard().agent("a").tags == tags


def test_the_projects_overlay_goes_over_the_users(agent_file, write, callboard_home):
    agent_file("agents/a.md")
    write(callboard_home / ".config/callboard/callboard.toml", "[agents.a]\npriority=1\ntags='me'")
    write("callboard.toml", "[agents.a]\npriority = 2")

    assert (Callboard().agent("a").priority, Callboard().agent("a").tags) == (2, ("me",))
    assert Callboard(user=False).agent("a").tags == ()


def test_settings_that_cannot_be_read_stop_everything_with_their_line(write):
    write("callboard.toml", '[agents.a]\n\nvisibility = "intrenal"')

    with pytest.raises(ValidationError, match=r"callboard.toml:3: .* Did you mean internal"):
        Callboard()


def test_a_misspelt_setting_is_a_warning_with_a_suggestion(write):
    write("callboard.toml", "[agents.a]\npriorty = 1\n[selction]\nfallback = 'a'")

    found = [(each.line, each.fix) for each in Callboard().diagnostics]

    assert found == [(2, "Did you mean priority?"), (3, "Did you mean selection?")]
