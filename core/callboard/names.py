"""For plugins: the spellings that Callboard treats as one, and text made safe to print."""

from callboard.base.names import (
    CAPABILITIES,
    LANGUAGES,
    did_you_mean,
    fold,
    install_advice,
    language,
    slug,
)
from callboard.base.text import printable

__all__ = [
    "CAPABILITIES",
    "LANGUAGES",
    "did_you_mean",
    "fold",
    "install_advice",
    "language",
    "printable",
    "slug",
]
