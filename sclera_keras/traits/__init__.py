"""What is kept of an eye, and how two are scored. Each template version has a line in `TRAITS`."""

from typing import Any

from sclera_keras.errors import InputError, NewerFormat
from sclera_keras.matching.matchers import MATCHERS, Matcher, Matchers, choose_matcher
from sclera_keras.traits.fused import BOTH_1, BOTH_2, BOTH_3, FUSED
from sclera_keras.traits.periocular import ALIGNED_1, CHI2, PERIOCULAR_1
from sclera_keras.traits.sampling import ReaderOptions, Sample, Sampler
from sclera_keras.traits.sclera import SCLERA_1, SCLERA_2, SCLERA_3, SCLERA_4
from sclera_keras.traits.trait import Probe, Template, Trait

__all__ = ["TRAITS", "Probe", "ReaderOptions", "Sample", "Sampler", "Template", "Trait", "trait_named", "trait_names"]

# New galleries get the last version of a name.
TRAITS: list[Trait[Any]] = [SCLERA_1, SCLERA_2, SCLERA_3, SCLERA_4, PERIOCULAR_1, BOTH_1, BOTH_2, BOTH_3, ALIGNED_1]
DEFAULT_TRAIT = "sclera"
KEY_TRAIT = "periocular"  # what the key of a new gallery protects, unless another trait is named

# What `compare` offers. Any other trait compares as its galleries do.
_MATCHERS: dict[str, Matchers] = {
    "sclera": MATCHERS,
    "periocular": {"chi2": CHI2},
    "periocular-aligned": {"chi2": CHI2},
    "both": {"geometric+chi2": FUSED},
}


def trait_names() -> list[str]:
    """The name of every trait."""
    return list(dict.fromkeys(trait.name for trait in TRAITS))


def trait_named(name: str, version: str | None = None) -> Trait[Any]:
    """A trait in the template `version` that a gallery records, or else in its newest."""
    for trait in reversed(TRAITS):
        if trait.name == name and version in (None, trait.version):
            return trait
    if version is not None:
        raise NewerFormat(f"template version {version!r} of the trait {name!r} needs a newer sclera_keras")
    raise InputError(f"unknown trait {name!r}: expected one of {', '.join(trait_names())}")


def trait_of(sample: object) -> str:
    """The name of the first trait that takes `sample`. Raises `InputError` if it is no sample."""
    for kind in type(sample).__mro__:
        for trait in TRAITS:
            if trait.sample_type is kind:
                return trait.name
    raise InputError(f"a gallery takes an Eye, a Periocular or Both, and got {type(sample).__name__}")


def trait_with_matcher(matcher: str | None) -> Trait[Any]:
    """The first trait that offers a `matcher` of this name, or else the default trait."""
    return trait_named(next((name for name, offered in _MATCHERS.items() if matcher in offered), DEFAULT_TRAIT))


def matcher_of(trait: Trait[Any], name: str | None = None) -> tuple[str, Matcher[Any, Any]]:
    """The trait's matcher of this `name`, or else its default one, with its full name."""
    offered = _MATCHERS.get(trait.name) or {trait.name: Matcher(trait.encode, trait.scores)}
    is_half_of_fused = trait.name == "both" and name in ("geometric", "chi2")
    chosen = choose_matcher(offered, None if is_half_of_fused else name, trait.name)
    return chosen, offered[chosen]
