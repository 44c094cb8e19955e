"""How hard the renderer's captures are for `plain_sift`, with true masks, beside what it found on real close-ups."""

import argparse
from pathlib import Path

import numpy as np

from experiments.benchmarks import plain_sift
from experiments.rendered_sets import SETS, folder_of
from sclera_keras.datasets import read_dataset, splits
from sclera_keras.io import images
from sclera_keras.synthetic.dataset import captures_of

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--work", type=Path, default=Path("work"))
    work = parser.parse_args().work
    for name in ("test", "test_harsh"):
        wanted = SETS[name]
        captures = [
            captures_of(wanted.seed, index, wanted.per_gaze, harsh=wanted.harsh) for index in range(wanted.identities)
        ]
        widths = {stem: capture.pose.iris_width for eye in captures for stem, capture in eye}
        ahead = [r for r in read_dataset(folder_of(name, work)) if wanted.one_gaze or r.gaze == "straight"]
        counts = [
            plain_sift.count_matches(
                *(
                    plain_sift.features(images.read_image(r.path), r.masks["sclera"].read(), widths[r.path.stem])
                    for r in pair[:2]
                )
            )
            for pair in splits.grouped(ahead, lambda record: record.identity)
        ]
        median, tenth = np.percentile(counts, (50, 10))
        print(f"rendered, {name}: {len(counts)} genuine pairs, median {median:g}, lowest tenth {tenth:g}")
    print("real close-ups: median 75, lowest tenth 14")
