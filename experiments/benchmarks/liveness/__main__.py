"""Measures the gaze challenge. Each frame is made and read once, and attempts draw their frames from those pools.

The folder of real close-ups has a known dataset's names, or a sub-folder for each eye.
"""

import argparse
import tempfile
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import count, islice
from pathlib import Path

import numpy as np

from experiments.benchmarks.close_ups.trials import Row
from experiments.benchmarks.liveness import accomplices, attacks, real, replays
from experiments.benchmarks.liveness.attackers import Attacker, Owner
from experiments.benchmarks.liveness.door import Answerer, Door
from experiments.benchmarks.liveness.people import Person
from experiments.benchmarks.liveness.remembering import RememberingReader
from sclera_keras import UnusablePhotograph
from sclera_keras.cli.console import show
from sclera_keras.datasets import read_labelled
from sclera_keras.recogniser.attempt import Attempt
from sclera_keras.recogniser.checks.living_eye import living_eye
from sclera_keras.traits import Sampler

_TONES = ("light", "medium", "dark")
_FIRST_OWNER = 100
_RENDERED_OWNERS = 9
_ACCOMPLICES = 8
_REPLAYS = 600  # for each person


@dataclass(frozen=True)
class Study:
    """What the parts share."""

    reader: RememberingReader
    door: Door
    folder: Path
    numbers: range  # of the rendered people
    attempts: int  # by each person or attacker

    @cached_property
    def real_eyes(self) -> dict[str, list[Owner]]:
        eyes = defaultdict(list)
        for record in read_labelled(self.folder):
            eyes[str(record.identity)].append(Owner(self.reader, record.path.stem, record.path.read_bytes()))
        return eyes

    @cached_property
    def alive(self) -> list[Person]:
        """Rendered people who meet a challenge."""
        people = (Person(self.reader, number, attacks.IRIS) for number in count(_FIRST_OWNER))
        passing = (each for each in people if self.door.attempt("nobody", each, f"{each.number} 0")[0][-1].live)
        return list(islice(passing, _RENDERED_OWNERS))

    @property
    def owners(self) -> dict[str, list[Owner]]:
        rendered = [Owner(self.reader, f"person {each.number}", each.frame((0, 0))) for each in self.alive]
        return {"real": [owner for eye in self.real_eyes.values() for owner in eye], "rendered": rendered}

    def enrol(self, name: str, photographs: Sequence[bytes]) -> None:
        with suppress(UnusablePhotograph):  # they then never match
            self.door.recogniser.enroll(name, *photographs, force=True)


def living(study: Study, is_plain: bool = False) -> Iterator[Row]:
    """Rendered people who blink, lag and move. They were enrolled on another day, from three frames."""
    for number in study.numbers:
        study.enrol(f"{number} {is_plain}", Person(study.reader, number, attacks.IRIS, is_plain=is_plain).enrolment())
    for width in (140, 105):
        counts: dict[str, Counter[str]] = {name: Counter() for name in ("all", *_TONES)}
        for number in study.numbers:
            person, eye_id = Person(study.reader, number, width, is_plain=is_plain), f"{number} {is_plain}"
            for attempt in range(study.attempts):
                answers, frames = study.door.attempt(eye_id, person, f"{number} {attempt}")
                plain = study.door.recogniser.verify(eye_id, *frames, discreet=True)
                for name in ("all", _TONES[int(3 * person.identity.skin_tone)]):
                    counts[name].update(
                        {"attempts": 1, "passed": int(answers[-1].live), "asked again": len(answers) - 1}
                        | {"matched": int(answers[-1].match), "would match unchallenged": int(plain.match)}
                    )
                counts["all"].update([answers[-1].reason] * (not answers[-1].live))
        for name, tally in counts.items():
            figures = {key: tally.pop(key) for key in list(tally)[:5]}
            yield {"iris px": width, "skin": name, **figures, "refused": dict(tally)}


def plain_eyes(study: Study) -> Iterator[Row]:
    """As `living`, with the renderer's ordinary eyes before the same cameras."""
    return living(study, is_plain=True)


def pictures(study: Study, kinds: Iterable[str] = attacks.KINDS) -> Iterator[Row]:
    """One picture of the owner, moved on cue. An attack passes if it meets the challenge, whatever its score."""
    for source, owners in study.owners.items():
        for kind in kinds:
            outcomes: Counter[str] = Counter()
            for owner in owners:
                for attempt in range(study.attempts):
                    seed = f"{owner.name} {kind} {attempt}"
                    outcomes[study.door.attempt("nobody", Attacker(owner, kind), seed)[0][-1].reason] += 1
            row: Row = {"pictures": source, "attack": kind, "attempts": outcomes.total(), "passed": outcomes.pop("", 0)}
            yield row | {"refused": dict(outcomes)}


def kept_aside(study: Study) -> Iterator[Row]:
    """As `pictures`, for two kinds on which no limit was set."""
    return pictures(study, attacks.KEPT_ASIDE)


def synthesised(study: Study) -> Iterator[Row]:
    """As `pictures`, with the eyeball turned by computation. It passes where real lashes and vessels are followed."""
    return pictures(study, ["eyeball_turned"])


def strangers(study: Study) -> Iterator[Row]:
    """A living stranger, with the very picture that the owner is enrolled from."""
    for source, owners in study.owners.items():
        chosen = owners[:: len(owners) // _ACCOMPLICES][:_ACCOMPLICES]
        for owner in chosen:
            study.enrol(owner.name, [owner.photograph])
        for kind in accomplices.KINDS:
            tally: Counter[str] = Counter()
            for owner, stranger in zip(chosen, study.alive[1:], strict=False):
                for attempt in range(study.attempts):
                    answerer: Answerer = accomplices.Accomplice(stranger, owner, kind)
                    answers, frames = study.door.attempt(owner.name, answerer, f"{owner.name} {kind} {attempt}")
                    plain = study.door.recogniser.verify(owner.name, *frames)
                    tally.update({"attempts": 1, "would match unchallenged": int(plain.match)})
                    tally.update({"met the challenge": int(answers[-1].live), "matched": int(answers[-1].match)})
            yield {"pictures": source, "the picture is": kind, **tally}


def replayed(study: Study) -> Iterator[Row]:
    """A true answer, given to other challenges."""
    yield dict(replays.replayed((Person(study.reader, number, 140) for number in study.numbers), _REPLAYS))


def speed(study: Study) -> Iterator[Row]:
    """Medians of processor time, for answers that pass. Nothing is remembered here."""
    times = defaultdict(list)
    sampler = Sampler(study.reader.pipeline.describe, study.reader.fingerprint)
    with tempfile.TemporaryDirectory() as scratch:
        door = Door(Path(scratch), study.reader.pipeline).recogniser
        for person in study.alive:
            name, challenge = str(person.number), door.challenge()
            door.enroll(name, *person.enrolment(), force=True)
            frames = [person.frame(target) for target in challenge.targets]
            start = time.process_time()
            attempt = Attempt("verify", list(sampler.each(frames)), door.gallery.scorer(), challenge)
            read = time.process_time()
            with suppress(UnusablePhotograph):
                living_eye(attempt)
            judged = time.process_time()
            door.verify(name, *frames)
            plain = time.process_time()
            if door.verify(name, *frames, challenge=challenge.id).live:
                times["reading"].append(read - start)
                times["reading, and judging the challenge"].append(judged - start)
                times["verifying with no challenge"].append(plain - judged)
                times["verifying under a challenge"].append(time.process_time() - plain)
    for name, seconds in times.items():
        ratio = np.median(np.divide(seconds, times["reading"]))
        yield {"six frames": name, "ms": round(1000 * np.median(seconds)), "times the reading": f"{ratio:.2f}"}


def real_pairs(study: Study) -> Iterator[Row]:
    """Pairs of real close-ups that show skin."""
    return real.pairs(study.real_eyes)


PARTS: dict[str, Callable[[Study], Iterator[Row]]] = {
    part.__name__: part
    for part in (living, plain_eyes, pictures, kept_aside, synthesised, strangers, replayed, speed, real_pairs)
}


def main(arguments: list[str] | None = None) -> None:
    """Print a table for each part."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--work", type=Path, default=Path("work/liveness"), help="Where frames and readings are kept")
    parser.add_argument("--parts", nargs="+", choices=list(PARTS), default=list(PARTS))
    parser.add_argument("--people", type=int, nargs=2, default=(160, 190), metavar=("FIRST", "END"))
    parser.add_argument("--attempts", type=int, default=4)
    options = parser.parse_args(arguments)

    reader = RememberingReader(options.work)
    with tempfile.TemporaryDirectory() as scratch:
        study = Study(reader, Door(Path(scratch), reader), options.folder, range(*options.people), options.attempts)
        for name in options.parts:
            print(f"\n{name}. {PARTS[name].__doc__}\n", flush=True)
            show(None, as_json=False, rows=list(PARTS[name](study)))


if __name__ == "__main__":
    main()
