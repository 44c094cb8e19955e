"""Noticing that an enrolment is probably a mistake."""

from collections.abc import Sequence
from itertools import combinations
from typing import Any

import numpy as np

from sclera_keras.recogniser.answers import EnrolmentWarning
from sclera_keras.recogniser.gallery import Gallery
from sclera_keras.recogniser.gallery.settings import GallerySettings
from sclera_keras.traits import Sample, Template, Trait

WELL_ENROLLED = 3  # photographs
_MAX_COMPARED = 12  # of the new templates, and of those that the ID holds
_MAX_SEARCHED = 4  # new samples, one from each group that look alike


def warnings_for(
    gallery: Gallery, settings: GallerySettings, eye_id: str, samples: Sequence[Sample]
) -> list[EnrolmentWarning]:
    """Check an enrolment before it is stored.

    Args:
        gallery: It need not exist yet.
        settings: Its own, or those that it will get.
        eye_id: The ID.
        samples: Usable ones.

    Returns:
        A warning for each kind of mistake. A gallery that has no threshold can only be warned of poor photographs.
    """
    trait = settings.trait_under(gallery.key)
    warnings = []
    faults = [trait.near_limit(sample) for sample in samples]
    if all(faults):
        message = f"every photograph is only just usable, so its owner will often be refused: {faults[0]}"
        warnings.append(EnrolmentWarning("near_limit", message))
    threshold = settings.threshold or trait.default_threshold
    if threshold is None:
        return warnings

    # A poor photograph may not match its own eye, so it shows no mistake by failing to.
    sound = [sample for sample, fault in zip(samples, faults, strict=True) if not fault]
    compared = _spread(sound or samples, _MAX_COMPARED)
    held = _spread(gallery.templates(eye_id), _MAX_COMPARED) if gallery.exists() else []
    if not trait.scores_stored_pairs:  # so only the new photographs are set against each other, in the clear
        held = []
        trait = settings.plain_trait()
        threshold = trait.default_threshold or threshold
    templates = [*map(trait.template_of, compared), *held]
    groups = _groups(trait, templates, threshold.value - trait.doubt_decades * threshold.per_decade)
    if sound and _are_several_people(trait, templates, groups, new=len(compared)):
        message = f"the photographs of {eye_id!r} seem to show different people: check them, and enrol each apart"
        warnings.append(EnrolmentWarning("different_people", message))

    _, one_of_each = np.unique(groups[: len(compared)], return_index=True)
    searched = [compared[index] for index in one_of_each[:_MAX_SEARCHED]]
    found = gallery.search(searched, top=1, excluding=eye_id).candidates if gallery.exists() else []
    if found and found[0].match:
        message = f"this person seems to be enrolled already, as {found[0].id!r}: use that ID, or remove it first"
        warnings.append(EnrolmentWarning("already_enrolled", message))
    return warnings


def advice_for(photographs_held: int) -> str:
    """What would make an ID's enrolment better, by the number of its templates. It is empty if nothing would."""
    if photographs_held >= WELL_ENROLLED:
        return ""
    return (
        f"add {WELL_ENROLLED - photographs_held} more, or a short video: other light, "
        "a glance to each side and the other eye all make the owner surer to get in"
    )


def _spread(items: Sequence[Any], most: int) -> list[Any]:
    """Up to `most` of the items, from first to last."""
    return [items[index] for index in np.linspace(0, len(items) - 1, min(len(items), most)).round().astype(int)]


def _groups(trait: Trait[Any], templates: Sequence[Template], min_score: float) -> np.ndarray:
    """A number for each template, which it shares with all that it is like, directly or through others."""
    scorer = trait.any_way_up or trait
    groups = np.arange(len(templates))
    for index in range(1, len(templates)):
        alike = groups[:index][scorer.scores(templates[index], templates[:index]) >= min_score]
        groups[np.isin(groups, alike)] = index
    return np.unique(groups, return_inverse=True)[1]


def _are_several_people(trait: Trait[Any], templates: Sequence[Template], groups: np.ndarray, new: int) -> bool:
    """Whether more groups than one person has, or two of the same side, are unalike though they should be alike.

    One of them must be among the first `new` templates, so that an old mistake does not bar every later enrolment.
    """
    members = [
        [templates[index] for index in np.flatnonzero(groups == group).tolist()] for group in range(groups.max() + 1)
    ]
    sides = [{trait.side_of(template) for template in group} for group in members]
    new_groups = set(groups[:new].tolist()) - set(groups[new:].tolist())

    def differ(first: int, second: int) -> bool:
        return any(trait.share_a_view(ours, theirs) for ours in members[first] for theirs in members[second])

    def all_differ(chosen: tuple[int, ...]) -> bool:
        return not new_groups.isdisjoint(chosen) and all(differ(*pair) for pair in combinations(chosen, 2))

    numbers = range(len(members))
    of_one_side = [
        (a, b) for a, b in combinations(numbers, 2) if sides[a] == sides[b] and sides[a] in ({"left"}, {"right"})
    ]
    return any(map(all_differ, [*of_one_side, *combinations(numbers, trait.views_per_person + 1)]))
