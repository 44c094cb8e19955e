"""Folders of photographs and masks, read as records and divided into parts."""

from sclera_keras.datasets.layouts import read_dataset, read_labelled
from sclera_keras.datasets.records import Record
from sclera_keras.datasets.search import find_photographs

__all__ = ["Record", "find_photographs", "read_dataset", "read_labelled"]
