"""For plugins: keep data so that neither a crash nor an upgrade loses it."""

from callboard.base.database import Database
from callboard.base.files import write_atomically

__all__ = ["Database", "write_atomically"]
