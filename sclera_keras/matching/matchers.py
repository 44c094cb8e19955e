"""The ways to compare two scleras, by name."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np

from sclera_keras.errors import InputError
from sclera_keras.eye import Description, Eye
from sclera_keras.matching import dense, geometric, keypoints
from sclera_keras.matching.code import VesselField, level_pattern, other_ways_up
from sclera_keras.matching.features import Features, extract
from sclera_keras.matching.placement import Placement

SampleT = TypeVar("SampleT")
TemplateT = TypeVar("TemplateT")


@dataclass(frozen=True)
class Matcher(Generic[SampleT, TemplateT]):
    """One way to compare two samples.

    Attributes:
        template: Takes a sample to what is compared. It is called once for each sample.
        scores: Takes one template and several others to a score for each. Higher is more alike.
        needs_pictures: Whether it reads an `Eye`'s full-size pictures, which a `Description` lacks.
        crosses_presets: Whether its templates compare between two presets of which one `matches` the other.
        scores_any_way_up: As `scores`, for eyes that may be turned or mirrored. Most matchers have none.
    """

    template: Callable[[SampleT], TemplateT]
    scores: Callable[[TemplateT, Sequence[TemplateT]], np.ndarray]
    needs_pictures: bool = False
    crosses_presets: bool = False
    scores_any_way_up: Callable[[TemplateT, Sequence[TemplateT]], np.ndarray] | None = None

    def score(self, first: TemplateT, second: TemplateT) -> float:
        """The score of two templates."""
        return float(self.scores(first, [second])[0])

    def any_way_up(self) -> "Matcher[SampleT, TemplateT]":
        """This matcher, for eyes that may be turned or mirrored. It raises `InputError` if it cannot match those."""
        if self.scores_any_way_up is None:
            raise InputError("only the geometric and code matchers match a mirror image")
        return replace(self, scores=self.scores_any_way_up)

    def over_eyes(self) -> "Matcher[Sequence[SampleT], list[TemplateT]]":
        """This matcher for photographs of several samples each, such as two eyes. The best pair gives the score."""

        def scores(probes: list[TemplateT], references: Sequence[list[TemplateT]]) -> np.ndarray:
            flat = [template for templates in references for template in templates]
            best = np.max([self.scores(probe, flat) for probe in probes], axis=0)
            return np.maximum.reduceat(best, np.cumsum([0, *map(len, references[:-1])]))

        return Matcher(lambda samples: [*map(self.template, samples)], scores, self.needs_pictures)


Matchers = Mapping[str, Matcher[Any, Any]]  # by name, the default first


def _each_score(score: Callable[..., float], probe: Features, references: Sequence[Features]) -> np.ndarray:
    return np.array([score(probe, reference) for reference in references])


class Coded(NamedTuple):
    """The `code` matcher's template: a level pattern, and its code."""

    pattern: np.ndarray
    code: np.ndarray

    @classmethod
    def of(cls, eye: Description) -> "Coded":
        return cls.of_pattern(level_pattern(eye))

    @classmethod
    def of_pattern(cls, pattern: np.ndarray) -> "Coded":
        return cls(pattern, VesselField(pattern).code())


def _code_scores(probe: Coded, references: Sequence[Coded]) -> np.ndarray:
    return VesselField(probe.pattern).scores(np.stack([reference.code for reference in references]))


def _code_scores_any_way_up(probe: Coded, references: Sequence[Coded]) -> np.ndarray:
    patterns = [probe.pattern, *other_ways_up(probe.pattern)]
    return np.max([_code_scores(probe._replace(pattern=pattern), references) for pattern in patterns], axis=0)


def _cosines(probe: np.ndarray, references: Sequence[np.ndarray]) -> np.ndarray:
    return np.clip(np.stack(references) @ probe, -1, 1)


def _baseline(descriptor: keypoints.Descriptor) -> Matcher[Eye, np.ndarray]:
    return Matcher(lambda eye: descriptor.describe(eye.vessels), descriptor.scores, needs_pictures=True)


def _geometric(judge: geometric.Judge, is_dense: bool) -> Matcher[Description, Features]:
    return Matcher(
        lambda eye: extract(eye.pattern, Placement.of(eye), is_dense),
        partial(_each_score, partial(geometric.score, judge=judge)),
        crosses_presets=True,
        scores_any_way_up=partial(_each_score, partial(geometric.score_any_way_up, judge=judge)),
    )


GEOMETRIC = _geometric(dense.judge, is_dense=True)
KEYPOINTS_ALONE = _geometric(geometric.by_keypoints, is_dense=False)  # as template versions 2 and 3 are scored
CODE = Matcher(Coded.of, _code_scores, crosses_presets=True, scores_any_way_up=_code_scores_any_way_up)
SCLERANET: Matcher[Description, np.ndarray] = Matcher(lambda eye: eye.descriptor, _cosines)

MATCHERS: dict[str, Matcher[Any, Any]] = {
    "geometric": GEOMETRIC,
    "code": CODE,
    "scleranet": SCLERANET,
    **{name: _baseline(descriptor) for name, descriptor in keypoints.DESCRIPTORS.items()},
}


def choose_matcher(matchers: Matchers, name: str | None, trait: str) -> str:
    """Return `name` if it is one of a trait's `matchers`, or the default's name for None. Else raise `InputError`."""
    if name is None:
        return next(iter(matchers))
    if name not in matchers:
        raise InputError(f"no matcher {name!r} for the {trait} trait: expected {', '.join(matchers)}")
    return name
