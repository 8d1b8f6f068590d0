import pytest

from callboard.testing import ToolCall


@pytest.fixture(autouse=True)
def plain_machine(monkeypatch):
    """No virtual environment but the project's own."""
    monkeypatch.delenv("VIRTUAL_ENV", raising=False)
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")  # The samples' tests start sooner.


@pytest.fixture
def no_dotnet(monkeypatch, tmp_path):
    monkeypatch.delenv("DOTNET_ROOT", raising=False)
    monkeypatch.setenv("PATH", str(tmp_path / "nothing"))


@pytest.fixture
def shop(write):
    """A project whose one test fails, as a discount is added to the price."""
    write(
        "tests/test_prices.py",
        """
        from shop.prices import discounted

        def test_a_discount_lowers_the_price():
            assert discounted(100, 10) == 90
        """,
    )
    write("shop/__init__.py")
    return write(
        "shop/prices.py", "def discounted(price, discount):\n    return price + discount\n"
    )


@pytest.fixture
def edit():
    """Script an edit of the shop's prices."""
    return lambda old, new: ToolCall(
        "edit_file", {"path": "shop/prices.py", "old": old, "new": new}
    )


@pytest.fixture
def tree(project):
    """List the project's files."""
    return lambda: {f.relative_to(project).as_posix() for f in project.rglob("*") if f.is_file()}
