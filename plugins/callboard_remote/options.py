"""The `[remote]` table of the settings."""

from callboard import Setting

SETTINGS = [Setting.text("python", "the path of the Python that runs local graphs")]
