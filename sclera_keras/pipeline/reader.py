"""What every reader of photographs provides."""

from abc import ABC, abstractmethod

from sclera_keras.errors import FingerprintMismatch, InputError
from sclera_keras.eye import Description, Eye
from sclera_keras.io.images import Photograph
from sclera_keras.matching.matchers import MATCHERS, choose_matcher
from sclera_keras.pipeline.presets import templates_match


class EyeReader(ABC):
    """Whatever turns photographs into `Eye`s, here or on a server. Safe to call from several threads."""

    @property
    @abstractmethod
    def fingerprint(self) -> str:
        """Identifies the preset's weights and settings."""

    def __call__(self, photograph: Photograph) -> Eye:
        """Find the best eye of the nearest person in a picture, with its sclera and vessels.

        Args:
            photograph: A path, a file's bytes, an open binary file, a PIL image, or an RGB uint8 array or tensor.
                Of a video, the best frame is read.

        Returns:
            Its `Eye`. An unusable photograph gives one too, whose `quality` says why.

        Raises:
            UnreadablePhotograph: It is missing, damaged, too large or no image.
        """
        eye = self.read_eyes(photograph, pictures=True, nearest_only=True)[0]
        assert isinstance(eye, Eye)
        return eye

    def describe(self, photograph: Photograph) -> Description:
        """As calling the reader, but quicker: it gives a `Description`, without the two full-size pictures."""
        return self.read_eyes(photograph, nearest_only=True)[0]

    def ping(self) -> None:  # noqa: B027
        """Raise an error if this reader's server is down. A reader with no server does nothing."""

    def eyes(self, photograph: Photograph) -> list[Eye]:
        """Find every eye in a picture, usable or not.

        Args:
            photograph: As for calling the reader.

        Returns:
            Each with its `side` and `person`: the nearest person's first, and of those the better one first.

        Raises:
            UnreadablePhotograph: It is missing, damaged, too large or no image.
        """
        return [eye for eye in self.read_eyes(photograph, pictures=True) if isinstance(eye, Eye) and eye.was_found]

    @abstractmethod
    def read_eyes(
        self, photograph: Photograph, pictures: bool = False, nearest_only: bool = False
    ) -> list[Description]:
        """As `eyes`, but never empty: a picture with no eye gives the refusal that says why.

        Args:
            photograph: As for calling the reader.
            pictures: Give whole `Eye`s.
            nearest_only: Leave out all but the nearest person.
        """

    def compare(
        self, first: Description, second: Description, matcher: str = "geometric", *, any_way_up: bool = False
    ) -> float:
        """Score two eyes.

        Args:
            first: An eye from this reader, or from `describe`.
            second: Another.
            matcher: `geometric`, `code` or `scleranet`; or for whole `Eye`s, `sift`, `surf`, `orb` or `dense-sift`.
            any_way_up: Let a mirror image match, as a gallery does, and any tilt that the finder missed.

        Returns:
            Higher is more alike. NaN if either photograph is unusable, so that no threshold is ever met.

        Raises:
            FingerprintMismatch: Different presets read the two. Only `geometric` and `code` compare those, and only
                where one preset `matches` the other.
            InputError: The matcher is unknown, needs whole `Eye`s, or cannot match any way up.
        """
        method = MATCHERS[choose_matcher(MATCHERS, matcher, "sclera")]
        if any_way_up:
            method = method.any_way_up()
        if first.fingerprint != second.fingerprint and not (method.crosses_presets and _presets_match(first, second)):
            both = f"{first.fingerprint}, {second.fingerprint}"
            raise FingerprintMismatch(f"cannot compare eyes from different presets ({both}) by {matcher}")
        if method.needs_pictures and not (isinstance(first, Eye) and isinstance(second, Eye)):
            raise InputError(f"{matcher} reads the vessel maps, which `describe` leaves out: call the pipeline instead")
        if not (first.quality.usable and second.quality.usable):
            return float("nan")
        return method.score(method.template(first), method.template(second))


def _presets_match(first: Description, second: Description) -> bool:
    named = first.fingerprint in second.matches or second.fingerprint in first.matches
    return named or templates_match(first.fingerprint, second.fingerprint)
