"""What would make an enrolment or an attempt better."""

from collections.abc import Sequence

import numpy as np

from sclera_keras.io.channels import seems_bgr
from sclera_keras.io.images import Photograph
from sclera_keras.recogniser.gallery.decisions import EnrolmentWarning
from sclera_keras.traits import Sample
from sclera_keras.traits.samples import near_limit

WELL_ENROLLED = 3  # templates
_BGR = "the array seems to be in BGR order, as OpenCV gives it: convert it with cv2.cvtColor(frame, cv2.COLOR_BGR2RGB)"


def with_channel_order(advice: str, photographs: Sequence[Photograph]) -> str:
    """The `advice` for a failed attempt, which begins by naming BGR if an array seems to be in that order."""
    if any(isinstance(photograph, np.ndarray) and seems_bgr(photograph) for photograph in photographs):
        return f"{_BGR}; {advice}" if advice else _BGR
    return advice


def quality_warnings(samples: Sequence[Sample], photographs: Sequence[Photograph]) -> list[EnrolmentWarning]:
    """Signs that the owner of an enrolment's usable `samples` will often be missed."""
    warnings = []
    faults = [near_limit(sample) for sample in samples]
    if all(faults):
        message = f"every photograph is only just usable, so its owner will often be refused: {faults[0]}"
        warnings.append(EnrolmentWarning("near_limit", message))
    if message := with_channel_order("", photographs):
        warnings.append(EnrolmentWarning("seems_bgr", message))
    return warnings


def what_to_add(templates_held: int) -> str:
    """Advice for an ID that has few templates. Otherwise it is empty."""
    if templates_held >= WELL_ENROLLED:
        return ""
    return (
        f"add {WELL_ENROLLED - templates_held} more, or a short video: other light "
        "and a glance to each side make the owner surer to get in"
    )
