import textwrap

import pytest


def _agent(name):
    @pytest.fixture
    def fixture(make_board):
        """Run the agent on a text of Python, or else on the project or the given input."""

        def run(code=None, **input):
            given = {"code": textwrap.dedent(code), "language": "python"} if code else {"path": "."}
            return make_board().handoff_sync(name, given | input)

        return run

    return fixture


score = _agent("clean-code-scorer")
scan = _agent("security-hardening")
document = _agent("documentation-generator")


@pytest.fixture
def nested():
    """Give a Python function with `depth` conditions, each inside the last."""

    def nested(depth, name="tangle"):
        ifs = "".join(f"{'    ' * (n + 1)}if x > {n}:\n" for n in range(depth))
        return f"def {name}(x):\n{ifs}{'    ' * (depth + 1)}return x\n"

    return nested
