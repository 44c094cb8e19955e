"""Each close-up enrolled by an export, and every other one verified against it: as it is, turned, and so on."""

import json
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path

import cv2
import numpy as np

from experiments.benchmarks.close_ups.trials import Row
from experiments.benchmarks.served import client
from sclera_keras.io import images
from sclera_keras.metrics import Scores

_JPEG_QUALITY = 95


def _tilted(degrees: float) -> Callable[[np.ndarray], np.ndarray]:
    def tilt(image: np.ndarray) -> np.ndarray:
        rows, columns = image.shape[:2]
        return cv2.warpAffine(image, cv2.getRotationMatrix2D((columns / 2, rows / 2), degrees, 1), (columns, rows))

    return tilt


CHANGES: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "upside down": lambda image: np.rot90(image, 2),
    "on its left side": np.rot90,
    "on its right side": lambda image: np.rot90(image, -1),
    "tilted by 20°": _tilted(20),
    "tilted by 45°": _tilted(-45),
    "mirrored": np.fliplr,
    "a third of the frame's width": lambda image: np.pad(image, [(0, 0), (0, 2 * image.shape[1]), (0, 0)], "edge"),
}


def attempts(
    model: Path, close_ups: Sequence[Path], eyes: Sequence[str], changes: Sequence[str], faces: Sequence[Path] = ()
) -> Iterator[Row]:
    """A row for the `close_ups` of these `eyes` as they are, one for each of the `changes`, and one for any `faces`."""
    with tempfile.TemporaryDirectory() as folder:

        def write(name: str, files: Iterator[bytes]) -> None:
            Path(folder, name).mkdir()
            for number, content in enumerate(files):
                Path(folder, name, f"{number:06}.picture").write_bytes(content)

        for name, files in {"enrolled": close_ups, "unchanged": close_ups, "faces": faces}.items():
            write(name, map(Path.read_bytes, files))
        for name in changes:
            changed = (np.ascontiguousarray(CHANGES[name](images.read_image(file))) for file in close_ups)
            write(name, (images.encode_jpeg(image, _JPEG_QUALITY) for image in changed))
        subprocess.run([sys.executable, "-I", client.__file__, model, folder], check=True)
        for name in ["unchanged", *changes, *(["faces"] if faces else [])]:
            answers = [json.loads(file.read_text()) for file in sorted(Path(folder, name).glob("*.json"))]
            outputs = {output: np.array([each[output] for each in answers]) for output in answers[0]}
            yield _row(name, outputs, [""] * len(faces) if name == "faces" else eyes, eyes)


def _row(name: str, outputs: Mapping[str, np.ndarray], probes: Sequence[str], enrolled: Sequence[str]) -> Row:
    """`outputs` are (probes, templates). A refusal counts as a miss, and no photograph meets its own template."""
    is_stranger = np.array(probes)[:, None] != enrolled
    is_owner = ~is_stranger & ~np.eye(*is_stranger.shape, dtype=bool)
    is_usable = outputs["usable"].any(1)
    reasons = Counter(max(set(row), key=list(row).count) for row in outputs["reason"][~is_usable])
    scores = Scores(outputs["score"][is_owner], outputs["score"][is_stranger])
    is_scored = outputs["usable"][is_owner].any()
    return {
        "probes": name,
        "usable": f"{is_usable.sum()} of {len(probes)}",
        "refused as": ", ".join(f"{reason} {count}" for reason, count in reasons.most_common()),
        "EER %": f"{100 * scores.eer:.1f}" if is_scored else "",
        "owners in": f"{outputs['match'][is_owner].sum()} of {is_owner.sum()}",
        "usable owners": int(outputs["usable"][is_owner].sum()),
        "strangers in": f"{outputs['match'][is_stranger].sum()} of {is_stranger.sum()}",
        "median owner": f"{np.median(scores.genuine):.1f}" if is_scored else "",
        "best stranger": f"{scores.impostor.max():.1f}",
    }
