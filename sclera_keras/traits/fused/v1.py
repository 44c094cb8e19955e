"""Template version `vessels-and-bsif-1`. Frozen: `tests/stored` pins its bytes and scores."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from sclera_keras.io.images import Photograph, rereadable
from sclera_keras.matching.features import Features
from sclera_keras.matching.matchers import Matchers
from sclera_keras.traits.fused.fusion import FUSED, MAX_ADJUSTMENT, Both, Evidence
from sclera_keras.traits.periocular.v1 import STORED_FLOAT, PeriocularV1
from sclera_keras.traits.sampling import ReaderOptions, Sampler
from sclera_keras.traits.sclera import SCLERA_THRESHOLD, ScleraV1
from sclera_keras.traits.trait import Template, Trait

_PERIOCULAR = PeriocularV1()
_HISTOGRAM_BYTES = 10_240 * STORED_FLOAT.itemsize


class FusedV1(Trait[Both]):
    """The sclera's template, with the periocular histograms in front of its detail."""

    name = "both"
    version = "vessels-and-bsif-1"
    sample_type = Both
    read_by = "preset"
    sclera = ScleraV1()
    # Raised by all that the skin can add, so that the skin lets in nobody whom the vessels keep out.
    default_threshold = SCLERA_THRESHOLD._replace(value=SCLERA_THRESHOLD.value + MAX_ADJUSTMENT)

    def sampler(self, options: ReaderOptions, fingerprint: str | None = None) -> Sampler[Both]:
        preset_fingerprint = fingerprint and fingerprint.partition("+")[0]
        sclera = self.sclera.sampler(replace(options, filters=None), preset_fingerprint)
        skin = _PERIOCULAR.sampler(replace(options, pipeline=None))

        def read(photograph: Photograph) -> Both:
            photograph = rereadable(photograph)
            return Both(sclera.read(photograph), skin.read(photograph))

        return Sampler(read, f"{sclera.fingerprint}+{skin.fingerprint}", {**skin.source, **sclera.source})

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
        return FUSED.scores(_decode(probe), [_decode(reference) for reference in references])

    def shortlist(self, probe: Template, summaries: np.ndarray) -> np.ndarray:
        return self.sclera.shortlist(Template(probe.summary, probe.detail[_HISTOGRAM_BYTES:]), summaries)

    @property
    def matchers(self) -> Matchers:
        return {"geometric+chi2": FUSED}

    def matcher_name(self, name: str | None = None) -> str:
        either_half = name in ("geometric", "chi2")
        return super().matcher_name(None if either_half else name)


def _decode(template: Template) -> Evidence:
    vessels = Features.from_bytes(template.detail[_HISTOGRAM_BYTES:])
    histograms = np.frombuffer(template.detail[:_HISTOGRAM_BYTES], STORED_FLOAT)
    return Evidence(vessels, histograms)
