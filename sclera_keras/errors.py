"""The errors that a user can put right.

A message is one line that names the cause, and may be reworded. A `code` never changes: docs/errors.md lists them.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib.util import find_spec
from typing import Any

# What the default install brings, and requirements-runtime.txt leaves out.
_FULL_INSTALL = ("keras", "matplotlib", "tensorflow", "tensorflow_serving")


class CodedError(Exception):
    """What all of this package's errors share.

    Attributes:
        code: A stable name for the cause, for a program to act on.
    """

    code: str

    def __init__(self, *args: object, code: str | None = None) -> None:
        super().__init__(*args)
        if code is not None:
            self.code = code


class InputError(CodedError, ValueError):
    """A file, folder or argument cannot be used as given."""

    code = "invalid_input"


class UnreadablePhotograph(InputError):
    """What was given as a photograph is missing, damaged, too large or no image."""

    code = "unreadable"


class PhotographTooLarge(UnreadablePhotograph):
    """A photograph or a video is past a limit on its pixels, bytes or length."""

    code = "too_large"


class InvalidId(InputError):
    """An ID is empty, too long or not plain text."""

    code = "invalid_id"


class UnknownId(InputError):
    """Nothing is enrolled under an ID."""

    code = "unknown_id"


class NoGallery(InputError):
    """There is no file at a gallery's path, or an empty one."""

    code = "no_gallery"


class GalleryExists(InputError):
    """A new gallery would replace one."""

    code = "gallery_exists"


class GalleryUnavailable(InputError):
    """A gallery is locked for too long, read-only, or on a full disk. Another try may succeed."""

    code = "gallery_unavailable"


class NoThreshold(InputError):
    """A gallery cannot decide until it is calibrated, or is given a threshold."""

    code = "no_threshold"


class TraitMismatch(InputError):
    """A sample, key or option is for another trait than the gallery's."""

    code = "trait_mismatch"


class FingerprintMismatch(InputError):
    """Two samples, or a sample and a gallery or key, come from different presets or BSIF filters."""

    code = "fingerprint_mismatch"


class WrongKey(InputError):
    """A gallery needs another key (`wrong_key`), needs one (`missing_key`) or takes none (`unexpected_key`)."""

    code = "wrong_key"


class DamagedFile(InputError):
    """A gallery, key, preset or weights file is damaged, or is some other kind of file."""

    code = "damaged_file"


class NewerFormat(InputError):
    """A gallery, key or preset was written by a later release."""

    code = "newer_format"


class MissingExtra(InputError):
    """An optional dependency is not installed."""

    code = "missing_extra"


class DoubtfulEnrolment(InputError):
    """An enrolment or a rekey was in doubt, and changed nothing.

    Attributes:
        warnings: Each has a `code` and a `message`.
        refused: The photographs that would have been left out, as an `Enrolment` lists them.
    """

    code = "doubtful_enrolment"

    def __init__(self, *args: object, warnings: Sequence[Any] = (), refused: Sequence[Any] = ()) -> None:
        super().__init__(*args)
        self.warnings = tuple(warnings)
        self.refused = tuple(refused)


class WriteError(InputError):
    """The disk is full, or a folder cannot be written to. Unlike a bad file, this ends a batch."""

    code = "write_failed"


class UnusablePhotograph(CodedError, ValueError):
    """A refusal: the photograph was read, but shows too little of an eye to be recognised.

    Attributes:
        reason: Why, such as `blurred`. It is also the `code`.
        advice: What to tell the person.
    """

    code = "unusable"

    def __init__(self, *args: object, reason: str | None = None, advice: str | None = None) -> None:
        super().__init__(*args, code=reason)
        self.reason = self.code
        self.advice = advice or str(self)


class NotLive(UnusablePhotograph):
    """A refusal: the frames did not meet their challenge.

    Attributes:
        retake: With the reason `look_again`, the indices of the targets whose frames are wanted again.
    """

    code = "not_live"

    def __init__(
        self, *args: object, reason: str | None = None, advice: str | None = None, retake: Sequence[int] = ()
    ) -> None:
        super().__init__(*args, reason=reason, advice=advice)
        self.retake = tuple(retake)


class ServerError(CodedError, RuntimeError):
    """A served model gave no usable answer. Unlike a bad file, this ends a batch."""

    code = "server_error"


class ServerUnavailable(ServerError):
    """A server cannot be reached (`server_unavailable`) or is too slow (`server_timeout`). Another try may succeed."""

    code = "server_unavailable"


class InputWarning(UserWarning):
    """The work was done, but its input deserves a look: a picture was left out, or two eyes seem to be one."""


def require(module: str, extra: str = "") -> None:
    """Raise `MissingExtra` unless `module` is installed. With no `extra`, it is one that the default install brings."""
    if find_spec(module) is None:
        raise _missing(module, extra)


@contextmanager
def naming_what_to_install() -> Iterator[None]:
    """Turn a failed import of something that only the default install brings into `MissingExtra`."""
    try:
        yield
    except ModuleNotFoundError as error:
        if error.name in _FULL_INSTALL:
            raise _missing(error.name) from None
        raise


def _missing(module: str, extra: str = "") -> MissingExtra:
    target = f'".[{extra}]"' if extra else "."
    return MissingExtra(f"this needs {module}: in the project's folder, run pip install {target}")


def check_format(source: object, kind: str, found: object, newest: int) -> None:
    """Raise `NewerFormat` or `DamagedFile` unless a file states a format from 1 to the `newest`."""
    if not isinstance(found, int) or found < 1:
        raise DamagedFile(f"{source}: the {kind} is damaged: its format is {found!r:.40}")
    if found > newest:
        raise NewerFormat(f"{source}: {kind} format {found} needs a newer sclera_keras")
