"""What is kept of an eye, and how two are scored. Each trait has a folder, and a line in `TRAITS`."""

from typing import Any

from sclera_keras.errors import InputError, NewerFormat
from sclera_keras.traits.aligned import AlignedV1
from sclera_keras.traits.fused import FusedV1, FusedV2
from sclera_keras.traits.periocular import PeriocularV1
from sclera_keras.traits.sampling import ReaderOptions, Sample, Sampler, Sight
from sclera_keras.traits.sclera import ScleraV1, ScleraV2, ScleraV3
from sclera_keras.traits.trait import Pose, Template, Trait

__all__ = [
    "TRAITS",
    "Pose",
    "ReaderOptions",
    "Sample",
    "Sampler",
    "Sight",
    "Template",
    "Trait",
    "trait_named",
    "trait_names",
]

# A line for each template version. New galleries get the last of a name.
TRAITS: list[Trait[Any]] = [
    ScleraV1(),
    ScleraV2(),
    ScleraV3(),
    PeriocularV1(),
    FusedV1(),
    FusedV2(),
    AlignedV1(),
]
DEFAULT_TRAIT = "sclera"
KEY_TRAIT = "periocular"  # what a new key protects, unless another trait is named


def trait_names() -> list[str]:
    """The name of every trait."""
    return list(dict.fromkeys(trait.name for trait in TRAITS))


def trait_named(name: str, version: str | None = None) -> Trait[Any]:
    """Find a trait.

    Args:
        name: One of `trait_names()`.
        version: The template version that a gallery records. By default, the newest.

    Raises:
        InputError: No trait has that name.
        NewerFormat: This release does not have that version.
    """
    for trait in reversed(TRAITS):
        if trait.name == name and version in (None, trait.version):
            return trait
    if version is not None:
        raise NewerFormat(f"template version {version!r} of the trait {name!r} needs a newer sclera_keras")
    raise InputError(f"unknown trait {name!r}: expected one of {', '.join(trait_names())}")


def trait_with_matcher(matcher: str | None) -> Trait[Any]:
    """The first trait that offers a `matcher` of this name, or else the default trait."""
    offering = (name for name in trait_names() if matcher in trait_named(name).matchers)
    return trait_named(next(offering, DEFAULT_TRAIT))


def trait_of(sample: object) -> str:
    """The name of the first trait that takes `sample`, for a gallery that was not given one by name.

    Raises:
        InputError: It is no sample.
    """
    for kind in type(sample).__mro__:
        for trait in TRAITS:
            if trait.sample_type is kind:
                return trait.name
    raise InputError(f"a gallery takes an Eye, a Periocular or Both, and got {type(sample).__name__}")
