"""How hard the renderer's captures are for `plain_sift`, with true masks, beside what it found on real close-ups."""

import argparse
from pathlib import Path

import numpy as np

from experiments.benchmarks import plain_sift
from experiments.rendered_sets import SETS, RenderedSet, folder_of
from sclera_keras.datasets import Record, read_dataset, splits
from sclera_keras.datasets.synthetic.dataset import captures_of
from sclera_keras.io import images


def genuine_matches(name: str, work: Path) -> list[int]:
    """The matches between two photographs of each eye of a set, straight ahead unless it has only another gaze."""
    rendered = SETS[name]
    iris_widths = _iris_widths(rendered)

    def features(record: Record) -> plain_sift.Features:
        image = images.read_image(record.path)
        return plain_sift.features(image, record.masks["sclera"].read(), iris_widths[record.path.stem])

    dataset = read_dataset(folder_of(name, work))
    records = [record for record in dataset if rendered.one_gaze or record.gaze == "straight"]
    eyes = splits.grouped(records, lambda record: record.identity)
    return [plain_sift.count_matches(features(eye[0]), features(eye[1])) for eye in eyes]


def _iris_widths(rendered: RenderedSet) -> dict[str, float]:
    """The true width in pixels, by each photograph's stem."""
    widths = {}
    for index in range(rendered.identities):
        for stem, capture in captures_of(rendered.seed, index, rendered.per_gaze, harsh=rendered.harsh):
            widths[stem] = capture.pose.iris_width
    return widths


def main() -> None:
    """Print the median and the lowest tenth for both test sets, and for real close-ups."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--work", type=Path, default=Path("work"))
    options = parser.parse_args()
    for name in ("test", "test_harsh"):
        counts = genuine_matches(name, options.work)
        median, tenth = np.percentile(counts, (50, 10))
        print(f"rendered, {name}: {len(counts)} genuine pairs, median {median:g}, lowest tenth {tenth:g}")
    print(f"real close-ups: median {plain_sift.REAL_MEDIAN}, lowest tenth {plain_sift.REAL_LOWEST_TENTH}")


if __name__ == "__main__":
    main()
