"""A program written against one release works with every later one."""

from promises.surface import SNAPSHOT, surface


def test_the_public_surface_changes_only_on_purpose():
    promised, found = {*SNAPSHOT.read_text().splitlines()}, {*surface()}
    assert not sorted(promised - found), "These were promised. A signature may only grow."
    assert not sorted(found - promised), "These are new. To promise them, run surface.py."
