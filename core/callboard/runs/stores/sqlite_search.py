"""A search for runs as SQL, and the migration that makes the runs of older stores searchable.

A search reads the short rows of `runs`. A full-text index would be quicker, but it would keep the
words of a pruned run on the disk.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from callboard.runs.search import RunSearch

# A damaged record must not keep the whole store from opening, hence each `json_valid`.
MIGRATION = (
    "ALTER TABLE runs ADD COLUMN task TEXT NOT NULL DEFAULT ''",
    "ALTER TABLE runs ADD COLUMN agents TEXT NOT NULL DEFAULT '[]'",
    """UPDATE runs SET task = coalesce((
        SELECT substr(coalesce(
            nullif(json_extract(data, '$.task'), ''),
            (SELECT group_concat(iif(typeof(key) = 'text', key || ': ', '') || value, ', ')
             FROM json_each(data, '$.input'))), 1, 500)
        FROM headers WHERE run = runs.id AND json_valid(data)), '')""",
    """UPDATE runs SET agents = (
        SELECT json_group_array(DISTINCT value) FROM journal, json_tree(iif(json_valid(data),
            json_extract(data, '$.agent', '$.handoffs'), '[]')) AS tree
        WHERE journal.number BETWEEN runs.number << 32 AND (runs.number << 32) + 0xFFFFFFFF
            AND kind = 'step' AND type = 'text' AND (fullkey = '$[0]'
            OR tree.key = 'agent' AND NOT instr(replace(path, '.handoffs', ''), '.')))""",
)
ADD_AGENT = """UPDATE runs SET agents = json_insert(agents, '$[#]', :agent)
    WHERE id = :run AND NOT instr(agents, json_quote(:agent))"""
_TEXT = "id || ' ' || workflow || ' ' || task"


def conditions_of(search: RunSearch) -> Iterator[tuple[str, Sequence[object]]]:
    """Yield each condition on the table `runs` with its arguments, the cheapest first."""
    exact = {
        f"{search.sort} >= ?": search.since,
        f"{search.sort} < ?": search.until,
        "workflow = ?": search.workflow,
        "instr(agents, json_quote(?))": search.agent,
    }
    yield from ((text, [value]) for text, value in exact.items() if value is not None)
    for word in search.words.split():
        if word.isascii():
            yield f"{_TEXT} LIKE ? ESCAPE '\\'", ["%" + re.sub(r"[\\%_]", r"\\\g<0>", word) + "%"]
        else:  # LIKE is the quicker, but it ignores case only in ASCII.
            yield f"{_TEXT} GLOB ?", [f"*{''.join(map(_in_either_case, word))}*"]


def _in_either_case(character: str) -> str:
    cases = {each for each in (character, character.lower(), character.upper()) if len(each) == 1}
    return f"[{''.join(cases)}]" if len(cases) > 1 or character in "*?[" else character
