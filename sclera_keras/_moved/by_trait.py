"""The first release's tables by trait, made from today's traits."""

from typing import Any

from sclera_keras.matching.matchers import Matchers
from sclera_keras.traits import Trait, trait_named, trait_names

PLAIN_SCHEMES: dict[str, Trait[Any]] = {name: trait_named(name) for name in trait_names()}
MATCHERS: dict[str, Matchers] = {name: trait.matchers for name, trait in PLAIN_SCHEMES.items()}


def matcher_name(trait: str, name: str | None = None) -> str:
    """`Trait.matcher_name` of the `trait` so named."""
    return trait_named(trait).matcher_name(name)
