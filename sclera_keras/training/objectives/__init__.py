"""What a network is asked to learn in a phase: how a batch is augmented inside the step, and its loss.

`LabelObjective` is the papers' own. The others, with their weights and ranges, are ours for the shipped networks.
"""

from sclera_keras.training.objectives.base import Objective
from sclera_keras.training.objectives.descriptors import DescriptorObjective, IdentityObjective, LabelledMap, MapPair
from sclera_keras.training.objectives.labels import LabelObjective
from sclera_keras.training.objectives.marks import MarkedExample, MarkedVesselObjective
from sclera_keras.training.objectives.regions import RegionExample, RegionObjective
from sclera_keras.training.objectives.vessels import VesselExample, VesselObjective

__all__ = [
    "DescriptorObjective",
    "IdentityObjective",
    "LabelObjective",
    "LabelledMap",
    "MapPair",
    "MarkedExample",
    "MarkedVesselObjective",
    "Objective",
    "RegionExample",
    "RegionObjective",
    "VesselExample",
    "VesselObjective",
]
