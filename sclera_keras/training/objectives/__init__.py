"""What a network is asked to learn in a phase: how a batch is augmented inside the step, and its loss.

The weights and ranges here are those that the shipped presets were trained with. Neither paper gives them.
"""

from sclera_keras.training.objectives.base import Objective
from sclera_keras.training.objectives.descriptors import DescriptorObjective, MapPair
from sclera_keras.training.objectives.marks import MarkedExample, MarkedVesselObjective
from sclera_keras.training.objectives.regions import RegionExample, RegionObjective
from sclera_keras.training.objectives.vessels import VesselExample, VesselObjective

__all__ = [
    "DescriptorObjective",
    "MapPair",
    "MarkedExample",
    "MarkedVesselObjective",
    "Objective",
    "RegionExample",
    "RegionObjective",
    "VesselExample",
    "VesselObjective",
]
