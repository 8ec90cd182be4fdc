"""Where the files that ship with MamaMia are."""

from pathlib import Path

_PACKAGE = Path(__file__).resolve().parent

#: Inside the package in a wheel; beside it in a clone and in a Slicer installation.
RESOURCES = (_PACKAGE if (_PACKAGE / "Resources").is_dir() else _PACKAGE.parent) / "Resources"
BUNDLED_MODELS = RESOURCES / "Models"
