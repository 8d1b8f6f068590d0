"""For plugins: read users' files, and keep data, with the leniency and the care of the core."""

from callboard.base.database import Database
from callboard.base.files import write_atomically
from callboard.base.reading.data import parse_data, read_data
from callboard.base.reading.document import Document
from callboard.base.reading.fields import Fields

__all__ = ["Database", "Document", "Fields", "parse_data", "read_data", "write_atomically"]
