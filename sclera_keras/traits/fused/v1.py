"""Template version `vessels-and-bsif-1`. Frozen: `tests/stored` pins its bytes and scores."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from sclera_keras.eye import Description
from sclera_keras.io.images import Photograph, pixels_of
from sclera_keras.matching.features import Features
from sclera_keras.matching.matchers import Matchers
from sclera_keras.traits.fused.fusion import FUSED, MAX_ADJUSTMENT, Both, Evidence
from sclera_keras.traits.periocular.v1 import STORED_FLOAT, PeriocularV1
from sclera_keras.traits.sampling import ReaderOptions, Sampler, Sight
from sclera_keras.traits.sclera import SCLERA_THRESHOLD, ScleraV1
from sclera_keras.traits.trait import Pose, Template, Trait

_PERIOCULAR = PeriocularV1()
_HISTOGRAM_BYTES = 10_240 * STORED_FLOAT.itemsize


class FusedV1(Trait[Both]):
    """The sclera's template, with the periocular histograms in front of its detail.

    Args:
        is_any_way_up: See `Trait.any_way_up`. Only the vessels are turned and mirrored.
    """

    name = "both"
    version = "vessels-and-bsif-1"
    sample_type = Both
    read_by = "preset"
    sclera = ScleraV1()
    # Raised by all that the skin can add, so that the skin lets in nobody whom the vessels keep out.
    default_threshold = SCLERA_THRESHOLD._replace(value=SCLERA_THRESHOLD.value + MAX_ADJUSTMENT)
    doubt_decades = 0.5 + MAX_ADJUSTMENT / SCLERA_THRESHOLD.per_decade

    def __init__(self, is_any_way_up: bool = False) -> None:
        self._is_any_way_up = is_any_way_up

    def sampler(self, options: ReaderOptions, fingerprint: str | None = None) -> Sampler[Both]:
        preset_fingerprint = fingerprint and fingerprint.partition("+")[0]
        sclera = self.sclera.sampler(replace(options, filters=None), preset_fingerprint)
        skin = _PERIOCULAR.sampler(replace(options, pipeline=None))

        def look(photograph: Photograph) -> Sight[Both]:
            sight = sclera.read(photograph)
            pixels = pixels_of(photograph)
            skins = (skin.read(eye.cut.of(pixels) if eye.cut else pixels).samples[0] for eye in sight.samples)
            return Sight([Both(*pair) for pair in zip(sight.samples, skins, strict=True)], sight.people)

        return Sampler(
            look, f"{sclera.fingerprint}+{skin.fingerprint}", {**skin.source, **sclera.source}, sclera.pipeline
        )

    def takes(self, stored: str, given: str, sample: Both | None = None) -> bool:
        stored_preset, _, stored_filters = stored.partition("+")
        given_preset, _, given_filters = given.partition("+")
        eye = None if sample is None else sample.eye
        return stored_filters == given_filters and self.sclera.takes(stored_preset, given_preset, eye)

    def encode(self, sample: Both) -> Template:
        vessels = self.sclera.encode(sample.eye)
        skin = _PERIOCULAR.encode(sample.periocular)
        return Template(vessels.summary, skin.summary + vessels.detail)

    def scores(self, probe: Template, references: Sequence[Template]) -> np.ndarray:
        matcher = FUSED.any_way_up() if self._is_any_way_up else FUSED
        return matcher.scores(_decode(probe), [_decode(reference) for reference in references])

    def shortlist(self, probe: Template, summaries: np.ndarray) -> np.ndarray:
        sclera = self.sclera.any_way_up if self._is_any_way_up else self.sclera
        return sclera.shortlist(_vessels_of(probe), summaries)

    @property
    def any_way_up(self) -> "FusedV1":
        return type(self)(is_any_way_up=True)

    def pose(self, sample: Both) -> Pose:
        return self.sclera.pose(sample.eye)

    def of_both_eyes(self, better: float, worse: float) -> float:
        return self.sclera.of_both_eyes(better, worse - MAX_ADJUSTMENT)

    def near_limit(self, sample: Both) -> str:
        return self.sclera.near_limit(sample.eye)

    def matched_places(self, eye: Description, references: Sequence[Template]) -> np.ndarray:
        return self.sclera.matched_places(eye, [_vessels_of(reference) for reference in references])

    def side_of(self, template: Template) -> str:
        return self.sclera.side_of(_vessels_of(template))

    def share_a_view(self, first: Template, second: Template) -> bool:
        return self.sclera.share_a_view(_vessels_of(first), _vessels_of(second))

    @property
    def matchers(self) -> Matchers:
        return {"geometric+chi2": FUSED}

    def matcher_name(self, name: str | None = None) -> str:
        either_half = name in ("geometric", "chi2")
        return super().matcher_name(None if either_half else name)


def _vessels_of(template: Template) -> Template:
    return Template(template.summary, template.detail[_HISTOGRAM_BYTES:])


def _decode(template: Template) -> Evidence:
    vessels = Features.from_bytes(template.detail[_HISTOGRAM_BYTES:])
    histograms = np.frombuffer(template.detail[:_HISTOGRAM_BYTES], STORED_FLOAT)
    return Evidence(vessels, histograms)
