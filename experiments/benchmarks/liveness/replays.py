"""How often a recording of one true answer fits another challenge."""

from collections import Counter
from collections.abc import Iterable
from random import Random

import numpy as np

from experiments.benchmarks.liveness.people import Person
from sclera_keras.errors import UnusablePhotograph
from sclera_keras.recogniser.liveness.following import on_one_skin
from sclera_keras.recogniser.liveness.glances import glances_in, tracks_through
from sclera_keras.recogniser.liveness.paths import draw_targets, strays
from sclera_keras.traits.sampling import Frame


def replayed(people: Iterable[Person], others: int) -> Counter[str]:
    """Only the gazes are judged, which favours the replay. A retake gets another of the recording's frames."""
    random = Random(0)
    counts: Counter[str] = Counter()
    for person in people:
        frames = [person.frame(target) for target in draw_targets(random)]
        track = tracks_through([glances_in(Frame(frame, person.reader.read_eyes(frame))) for frame in frames])[0]
        if None in track:
            continue
        try:
            gazes = np.array([each.gaze if each else np.nan for each in on_one_skin(track)[1]], complex)
        except UnusablePhotograph:
            continue
        for _ in range(others):
            path = draw_targets(random)
            first = strays(path, gazes)
            second = gazes.copy()
            for frame in first or ():
                second[frame] = random.choice(np.delete(gazes, frame))
            counts["challenges"] += 1
            counts["passed at once"] += first == ()
            counts["asked again"] += bool(first)
            counts["passed at the second go"] += bool(first) and strays(path, second) == ()
    return counts
