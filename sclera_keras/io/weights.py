"""Where the shipped presets, finder and filters are."""

from pathlib import Path

_PACKAGE = Path(__file__).parents[1]
# An install has them inside the package, and a checkout beside it.
WEIGHTS = _PACKAGE / "weights" if (_PACKAGE / "weights" / "finder").is_dir() else _PACKAGE.parent / "weights"
