"""The trait `both`: the sclera's vessels and the skin around the eye, from one photograph, as one score."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from sclera_keras.eye import Description
from sclera_keras.io.images import Rereadable, pixels_of
from sclera_keras.matching import geometric
from sclera_keras.matching.matchers import Matcher
from sclera_keras.metrics.thresholds import Threshold
from sclera_keras.protection.bsif import Periocular
from sclera_keras.traits.periocular import PERIOCULAR_1, STORED_FLOAT
from sclera_keras.traits.sampling import ReaderOptions, Sampler
from sclera_keras.traits.sclera.versions import SCLERA_1, SCLERA_2, SCLERA_4, Sclera, of_both_eyes
from sclera_keras.traits.trait import Probe, Scale, Template, Trait

STRANGERS_CHI2 = 1.8  # about what strangers have under one camera; it leaves the geometric score as it is
SCORE_PER_HALVING = 6.0  # of χ²
MAX_ADJUSTMENT = 5.0  # χ² depends on the camera and the crop, so its say is limited
_HISTOGRAM_BYTES = 10_240 * STORED_FLOAT.itemsize


class Both(NamedTuple):
    """One photograph, read for both traits."""

    eye: Description
    periocular: Periocular

    @property
    def fingerprint(self) -> str:
        """The preset's and the filters', joined by `+`."""
        return f"{self.eye.fingerprint}+{self.periocular.fingerprint}"

    @property
    def people(self) -> int:
        """How many people its picture shows."""
        return self.eye.people

    @property
    def evidence(self) -> float:
        """That of its eye."""
        return self.eye.evidence

    def require_usable(self) -> Self:
        """This sample. Raises `UnusablePhotograph` if the sclera is refused, or the picture is blank."""
        self.eye.require_usable()
        # Poor skin is no reason to refuse: the threshold allows for all that it can add to a stranger's score.
        self.periocular.require_contrast()
        return self


def fuse(of_vessels: np.ndarray, chi2: np.ndarray) -> np.ndarray:
    """Move each geometric score by what the same pair's χ² distance says, and by `MAX_ADJUSTMENT` at most."""
    halvings = np.log2(STRANGERS_CHI2 / np.maximum(chi2, 1e-6))
    return of_vessels + np.clip(SCORE_PER_HALVING * halvings, -MAX_ADJUSTMENT, MAX_ADJUSTMENT)


@dataclass(frozen=True, kw_only=True)
class Fused(Trait[Both]):
    """A version of the `sclera`'s template, with the histograms in front of its detail. `tests/stored` pins it."""

    version: str
    sclera: Sclera

    name = "both"
    sample_type = Both
    scale = Scale(of_both_eyes=lambda better, worse: of_both_eyes(better, worse - MAX_ADJUSTMENT))

    @property
    def default_threshold(self) -> Threshold:  # type: ignore[override]
        """Raised by all that the skin can add, so that the skin lets in nobody whom the vessels keep out."""
        of_vessels = self.sclera.default_threshold
        return of_vessels._replace(value=of_vessels.value + MAX_ADJUSTMENT)

    def sampler(self, options: ReaderOptions, fingerprint: str | None = None) -> Sampler[Both]:
        sclera = self.sclera.sampler(replace(options, filters=None), fingerprint and fingerprint.partition("+")[0])
        skin = PERIOCULAR_1.sampler(replace(options, pipeline=None))

        def look(picture: Rereadable) -> list[Both]:
            eyes = sclera.frame(picture).samples
            pixels = pixels_of(picture)
            return [Both(eye, skin.frame(eye.cut.of(pixels) if eye.cut else pixels).samples[0]) for eye in eyes]

        source = {**skin.source, **sclera.source}
        return Sampler(look, f"{sclera.fingerprint}+{skin.fingerprint}", source, sclera.pipeline)

    def encode(self, sample: Both) -> Template:
        vessels = self.sclera.encode(sample.eye)
        return Template(vessels.summary, PERIOCULAR_1.encode(sample.periocular).summary + vessels.detail)

    def scores(self, probe: Template, references: Sequence[Template]) -> np.ndarray:
        of_vessels = self.sclera.scores(_vessels_in(probe), [_vessels_in(each) for each in references])
        return fuse(of_vessels, -PERIOCULAR_1.scores(_skin_in(probe), [_skin_in(each) for each in references]))

    def side_in(self, template: Template) -> str:
        return self.sclera.side_in(_vessels_in(template))

    def shortlist(self, probe: Probe, summaries: np.ndarray) -> np.ndarray:
        return self.sclera.shortlist(Probe(_vessels_in(probe.template), probe.sample.eye), summaries)

    def best_match(self, probe: Template, references: Sequence[Template]) -> geometric.Match:
        """As `Sclera.best_match`."""
        return self.sclera.best_match(_vessels_in(probe), [_vessels_in(each) for each in references])

    @property
    def any_way_up(self) -> Self:
        return replace(self, sclera=self.sclera.any_way_up)  # only the vessels are turned and mirrored


BOTH_1 = Fused(version="vessels-and-bsif-1", sclera=SCLERA_1)
BOTH_2 = Fused(version="vessels-and-bsif-2", sclera=SCLERA_2)
BOTH_3 = Fused(version="vessels-and-bsif-3", sclera=replace(SCLERA_4, summariser=None))
FUSED = Matcher(BOTH_3.encode, BOTH_3.scores, scores_any_way_up=BOTH_3.any_way_up.scores)


def _vessels_in(template: Template) -> Template:
    return Template(template.summary, template.detail[_HISTOGRAM_BYTES:])


def _skin_in(template: Template) -> Template:
    return Template(template.detail[:_HISTOGRAM_BYTES])
