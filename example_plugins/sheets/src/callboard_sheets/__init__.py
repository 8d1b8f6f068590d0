"""Reads prompt agents from `*.agents.csv`, one a row, so a team can keep them in a spreadsheet."""

import csv
import io
from collections.abc import Iterator

from callboard import Agent, CallboardError, FileProvider, SourceFile, hookimpl
from callboard.reading import Fields

# Spreadsheets export with a semicolon where the comma is the decimal mark.
DELIMITERS = ",;\t"


@hookimpl
def callboard_catalog_providers() -> list[FileProvider]:
    """Add the format. Callboard finds the files, decodes them, and caches what is read."""
    return [FileProvider("sheets", endings=[".agents.csv"], claim=lambda file: 100, read=read)]


def read(file: SourceFile) -> Iterator[Agent]:
    """Yield each row's agent. A bad row is reported, and the others are still read."""
    for row in _rows(file):
        try:
            yield _agent(file, row)
        except CallboardError as error:
            file.report(error)


def _agent(file: SourceFile, row: Fields) -> Agent:
    name, instructions = row.text("name"), row.text("instructions", "prompt")
    if not name or not instructions:
        raise row.error(None, "The row needs a name and instructions.", "Fill in both columns.")
    # Given the row, `file.agent` reads Callboard's own columns too: tags, priority and so on.
    return file.agent(
        row,
        name=name,
        instructions=instructions,
        description=row.text("description"),
        model=row.text("model"),
        tools=row.names("tools") or (),
    )


def _rows(file: SourceFile) -> Iterator[Fields]:
    delimiter = max(DELIMITERS, key=file.text.partition("\n")[0].count)
    reader = csv.reader(io.StringIO(file.text), delimiter=delimiter, strict=True)
    document, line = file.document, 1
    try:
        columns = [column.strip() for column in next(reader, [])]
        line = reader.line_num + 1
        for cells in reader:
            document.lines[(line,)] = line  # Lets an error about any cell point at its row.
            if any(cells[len(columns) :]):
                fix = f"Put quotes round a cell that has {delimiter!r} in it."
                file.report(document.error("The row has more cells than columns.", fix, line))
            elif filled := {k: v for k, v in zip(columns, cells, strict=False) if v.strip()}:
                yield Fields(document, filled, (line,))
            line = reader.line_num + 1
    except csv.Error as error:
        file.report(document.error(f"The rest is not CSV: {error}.", "Check the quotes.", line))
