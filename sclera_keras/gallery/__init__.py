"""Enrolling eyes and recognising them again, on one SQLite file."""

from sclera_keras.gallery.gallery import Candidate, Decision, Gallery, check_id

__all__ = ["Candidate", "Decision", "Gallery", "check_id"]
