"""Each close-up enrolled by an export, and every other one verified against it: as it is, turned, and so on."""

import json
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np

from experiments.benchmarks.close_ups.trials import Row
from experiments.benchmarks.real_eyes.sets import UNCHANGED, Photograph
from experiments.benchmarks.served import client
from experiments.benchmarks.served.changes import OF_BOTH, OF_THE_PROBE
from sclera_keras import Pipeline
from sclera_keras.io import images
from sclera_keras.metrics import Scores

CHANGES = OF_THE_PROBE | OF_BOTH
_FACES = "whole faces"
_JPEG_QUALITY = 95


def attempts(
    model: Path, close_ups: Sequence[Photograph], changes: Sequence[str], faces: Sequence[Path] = ()
) -> Iterator[Row]:
    """A row for the `close_ups` as they are, one for each of the `changes`, and one for any `faces`."""
    paths, eyes = [each.path for each in close_ups], [each.eye for each in close_ups]
    pipeline = Pipeline.from_preset()
    irises = [pipeline.describe(path).iris for path in paths]

    def changed(name: str) -> Iterator[bytes]:
        for path, iris in zip(paths, irises, strict=True):
            yield images.encode_jpeg(np.ascontiguousarray(CHANGES[name](images.read_image(path), iris)), _JPEG_QUALITY)

    probes: dict[str, Iterable[bytes]] = {UNCHANGED: map(Path.read_bytes, paths)}
    probes |= {name: changed(name) for name in changes} | ({_FACES: map(Path.read_bytes, faces)} if faces else {})
    with tempfile.TemporaryDirectory() as work:
        for name, files in probes.items():
            Path(work, name).mkdir()
            for number, content in enumerate(files):
                Path(work, name, f"{number:06}.picture").write_bytes(content)
        folders = [Path(work, each) for name in probes for each in (name if name in OF_BOTH else UNCHANGED, name)]
        subprocess.run([sys.executable, "-I", client.__file__, model, *folders], check=True)
        for name in probes:
            answers = [json.loads(file.read_text()) for file in sorted(Path(work, name).glob("*.json"))]
            outputs = {output: np.array([each[output] for each in answers]) for output in answers[0]}
            yield _row(name, outputs, [""] * len(faces) if name == _FACES else eyes, eyes)


def _row(name: str, outputs: Mapping[str, np.ndarray], probes: Sequence[str], enrolled: Sequence[str]) -> Row:
    """`outputs` are (probes, templates). A refusal counts as a miss, and no photograph meets its own template."""
    is_stranger = np.array(probes)[:, None] != enrolled
    is_owner = ~is_stranger & ~np.eye(len(probes), len(enrolled), dtype=np.bool_)
    is_enrolled = (outputs["reason"] != "damaged_template").any(0)  # a refused photograph's template is empty
    is_usable = outputs["usable"].any(1)
    reasons = Counter(outputs["reason"][~is_usable, is_enrolled.argmax()])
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
        "usable strangers": int(outputs["usable"][is_stranger].sum()),
        "median owner": f"{np.median(scores.genuine):.1f}" if is_scored else "",
        "best stranger": f"{scores.impostor.max():.1f}",
    }
