"""What the check measures in real pictures, none of which was taken for a challenge."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations

import cv2
import numpy as np

from experiments import real_data
from experiments.benchmarks.close_ups.trials import Row
from experiments.benchmarks.liveness.attackers import Owner
from sclera_keras.io import video
from sclera_keras.pipeline.finder import find_people
from sclera_keras.recogniser.liveness.glances import Glance, glances_in
from sclera_keras.recogniser.liveness.skin import Patch, align
from sclera_keras.recogniser.liveness.vessels import Turning, White
from sclera_keras.traits.sampling import Frame


def pairs(eyes: Mapping[str, Sequence[Owner]]) -> Iterator[Row]:
    """Pairs of close-ups that both show skin: whether it is followed, and whether the vessels then agree."""
    seen = []
    for name, owners in eyes.items():
        for owner in owners:
            for glance in glances_in(Frame(owner.photograph, owner.reader.read_eyes(owner.photograph))):
                patch = Patch.of(glance, glance.sighting.width)
                seen += [(name, glance, patch)] * patch.has_skin
    counts = {"one eye": np.zeros(3, int), "two eyes": np.zeros(3, int)}
    for (name, ours, reference), (other, theirs, patch) in combinations(seen, 2):
        alignment = align(reference, patch)
        gaze, zoom = (alignment.gaze, alignment.zoom) if alignment else (0, 1)
        whites = [White.of(ours, ours.sighting.width), White.of(theirs, theirs.sighting.width / zoom)]
        turning = Turning(whites, np.array([0j, gaze]), np.array([0, 1j]))
        counts["one eye" if name == other else "two eyes"] += 1, bool(alignment), turning.is_seen
    for name, (count, skins, vessels) in counts.items():
        yield {"pictures": name, "pairs": count, "skin followed": skins, "vessels agree": vessels}


def clip() -> Iterator[Row]:
    """How far the iris moves against the skin in a clip of a person across a room, and in its first frame, moved."""
    path = real_data.root() / "video" / "person.mkv"
    frames = [cv2.resize(frame[..., ::-1], None, fx=2, fy=2) for frame in video.read_frames(path)]  # its eyes are tiny
    first = next(frame for frame in frames if find_people(frame))
    turns = np.random.default_rng(0).normal((0, 1), (2, 0.02), (len(frames), 2))
    flat = [cv2.warpAffine(first, cv2.getRotationMatrix2D((0, 0), *each), first.shape[1::-1]) for each in turns]
    for name, shown in {"the clip": frames, "one frame, moved": flat}.items():
        found = [(frame, people[0]) for frame in shown if (people := find_people(frame)) and len(people[0]) == 2]
        span = float(np.median([person[0].width for _, person in found]))
        by_eye = []
        for eye in (0, 1):
            glances = [Glance(None, person[eye], "", frame[..., 1].copy(), 1) for frame, person in found]  # type: ignore[arg-type]
            patches = [Patch.of(glance, span) for glance in glances]
            by_eye.append(
                [each.gaze if (each := align(patches[len(patches) // 2], patch)) else np.nan for patch in patches]
            )
        right, left = np.array(by_eye)[:, np.isfinite(by_eye).all(0)].real
        yield {
            "pictures": name,
            "iris px": round(span),
            "frames followed": f"{len(right)} of {len(found)}",
            "range across": f"{np.ptp(right):.2f}, {np.ptp(left):.2f}",
            "the two eyes' correlation": f"{np.corrcoef(right, left)[0, 1]:.2f}",
        }
