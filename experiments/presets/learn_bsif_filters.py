"""Learns the shipped BSIF filters from seven of scikit-image's photographs."""

import argparse
from pathlib import Path

import numpy as np
from skimage import color, data

from sclera_keras.io.files import write_arrays
from sclera_keras.protection.filters import SIZES, learn_bank

PHOTOGRAPHS = ("astronaut", "brick", "camera", "chelsea", "coffee", "grass", "gravel")

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=Path("weights/bsif/filters.npz"))
    options = parser.parse_args()
    pictures = [getattr(data, name)() for name in PHOTOGRAPHS]
    greys = [color.rgb2gray(picture) if picture.ndim == 3 else picture / 255 for picture in pictures]
    write_arrays(options.out, {f"size{size}": learn_bank(greys, size).astype(np.float32) for size in SIZES})
