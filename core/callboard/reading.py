"""Parsers for plugins that read users' files, with the same repairs and limits as the core."""

from callboard.parsing.data import read_data
from callboard.parsing.document import Document, decode
from callboard.parsing.export_marker import ExportMarker
from callboard.parsing.fields import Fields
from callboard.parsing.vocabulary import Vocabulary

__all__ = ["Document", "ExportMarker", "Fields", "Vocabulary", "decode", "read_data"]
