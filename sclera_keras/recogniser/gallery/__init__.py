"""Enrolling samples and recognising them again."""

from sclera_keras.recogniser.gallery.decisions import Candidate, Decision
from sclera_keras.recogniser.gallery.gallery import Gallery
from sclera_keras.recogniser.gallery.ids import check_id

__all__ = ["Candidate", "Decision", "Gallery", "check_id"]
