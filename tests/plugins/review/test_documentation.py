def missing(result):
    return [each["name"] for each in result["undocumented"]]


def test_public_names_without_a_docstring_are_listed(document):
    result = document('''\
        def told(a: int, *, b=2) -> str:
            """Say something."""
        async def untold():
            def inner(): ...
        def _private(): ...
        class Box:
            def __init__(self, size):
                """Hold things."""
            def open(self): ...
            def __len__(self): ...
        if __name__ == "__main__":
            def main(): ...
        ''')
    places = [(each["name"], each["line"]) for each in result["undocumented"]]
    assert places == [("code.untold", 3), ("code.Box.open", 9)]
    assert (result["public_names"], result["coverage"]) == (4, 50)
    assert "def told(a: int, *, b=2) -> str\n```\n\nSay something." in result["reference"]
    assert "def __init__(self, size)" in result["reference"]


def test_overloads_and_accessors_count_once(document):
    result = document('''
        class Box:
            """A box."""
            @overload
            def get(self, key: int): ...
            @typing.overload
            def get(self, key: str): ...
            def get(self, key):
                """Get."""
            @property
            def size(self):
                """The size."""
            @size.setter
            def size(self, value): ...
        ''')
    assert (result["public_names"], missing(result)) == (3, [])


def test_a_re_export_counts_once_under_its_public_name(document, write):
    write("src/pkg/__init__.py", "from ._impl import shown as shown\nfrom .more import *\n")
    write("src/pkg/_impl.py", "\ndef hidden(): ...\ndef shown(): ...\n")
    write("src/pkg/more.py", "from ._impl import hidden\ndef starred(): ...\n")
    result = document()
    assert missing(result) == ["pkg.shown", "pkg.starred"]
    assert result["undocumented"][0]["file"] == "src/pkg/_impl.py"
    assert missing(document(path="src/pkg")) == missing(result)


def test_dunder_all_decides_what_is_public(document):
    code = '__all__ = ["a"]\n__all__ += ["b"]\ndef a(): ...\ndef b(): ...\ndef c(): ...\n'
    assert missing(document(code)) == ["code.a", "code.b"]


def test_a_method_inherits_a_docstring_and_a_bare_base_method_comes_first(document, write):
    write("pkg/__init__.py")
    write(
        "pkg/a.py",
        '''
        from . import base
        class Child(base.Base[int]):
            """A child."""
            def told(self): ...
            def untold(self): ...
            @override
            def foreign(self): ...
        ''',
    )
    write(
        "pkg/base.py",
        '''
        class Base:
            """A base."""
            def told(self):
                """Told."""
            def untold(self): ...
        ''',
    )
    assert missing(document()) == ["pkg.base.Base.untold", "pkg.a.Child.untold"]


def test_circles_of_imports_and_bases_end(document, write):
    write("pkg/__init__.py", "from . import *\nfrom .a import x, A\n")
    write("pkg/a.py", "from pkg import x\nclass A(B): ...\nclass B(A): ...\nclass C(C): ...\n")
    assert missing(document()) == ["pkg.A", "pkg.a.B", "pkg.a.C"]


def test_tests_examples_and_private_modules_have_no_api(document, write):
    for path in ("tests/test_a.py", "conftest.py", "setup.py", "examples/a.py", "_own.py", "a.py"):
        write(path, "def f(): ...")
    assert missing(document()) == ["a.f"]
    assert missing(document(path="_own.py")) == ["_own.f"]


def test_a_docstring_cannot_add_markup_to_the_reference(document):
    reference = document('def f():\n    "# <b>x</b> \\x1b[2J\\n\\n```\\n<i>"')["reference"]
    assert "\\# \\<b\\>x\\</b\\>" in reference
    assert "````text\n```\n<i>\n````" in reference
    assert "\x1b" not in reference
