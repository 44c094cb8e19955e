"""From a photograph to a decision. The command line and Python users both come through here."""

from sclera_keras.recogniser.answers import Enrolment, EnrolmentWarning, Identification, Refusal, Verification
from sclera_keras.recogniser.inspection import Check, Explanation, FoundEye
from sclera_keras.recogniser.recogniser import Recogniser

__all__ = [
    "Check",
    "Enrolment",
    "EnrolmentWarning",
    "Explanation",
    "FoundEye",
    "Identification",
    "Recogniser",
    "Refusal",
    "Verification",
]
