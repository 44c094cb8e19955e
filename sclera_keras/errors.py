"""The errors that a user can put right. Each message is one line and names the cause."""

from importlib.util import find_spec


class InputError(ValueError):
    """A file, folder or argument cannot be used as given."""


class WriteError(InputError):
    """The disk is full, or a folder cannot be written to. Unlike a bad file, this ends a batch."""


class UnusablePhotograph(ValueError):
    """A photograph was read, but shows too little of an eye to be recognised."""


class ServerError(RuntimeError):
    """A served model gave no usable answer. Unlike a bad file, this ends a batch."""


def require(module: str, extra: str) -> None:
    """Name the command that installs an optional dependency, if it is missing."""
    if find_spec(module) is None:
        raise InputError(f'this needs {module}: in the project\'s folder, run pip install ".[{extra}]"')
