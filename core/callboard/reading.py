"""For plugins: read users' files with the leniency and the limits of the core."""

from callboard.base.reading.data import read_data
from callboard.base.reading.document import Document
from callboard.base.reading.fields import Fields

__all__ = ["Document", "Fields", "read_data"]
