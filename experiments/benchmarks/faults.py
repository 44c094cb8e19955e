"""Kills `enroll`, `gallery rekey`, `gallery upgrade`, `train` and `export` at random, and checks what each left.

A write is a small part of a command's time, so every other kill waits for one to begin. It needs Linux or macOS.
"""

import argparse
import multiprocessing
import os
import random
import shutil
import sqlite3
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import count
from pathlib import Path

from sclera_keras import Gallery, cli
from sclera_keras.datasets.synthetic.dataset import write_eye
from sclera_keras.datasets.synthetic.spectra import write_periocular_eye
from sclera_keras.io.files import read_arrays
from sclera_keras.pipeline.presets import MANIFEST, Network, Preset
from sclera_keras.protection.bsif import Bsif
from sclera_keras.protection.keys import Key
from sclera_keras.recogniser.gallery.stores import Location, Row, transaction

PROCESSES = multiprocessing.get_context("forkserver")
EYES = 6
FORMAT_1_GALLERY = Path(__file__).parents[2] / "tests" / "stored" / "format1" / "sclera.db"


def expect(holds: object, what: str) -> None:
    if not holds:
        raise SystemExit(f"FAILED: {what}")


def command(*arguments: object) -> None:
    """The program, with its results unprinted."""
    with open(os.devnull, "w") as sys.stdout:
        cli.main(list(map(str, arguments)))


@dataclass
class Killer:
    """Runs work in new processes. It lets the first finish, to learn how long one takes."""

    folder: Path
    drafts: str  # a pattern for what exists in `folder` only during a write
    seconds: float = 0.0
    kills: int = 0
    during_writes: int = 0

    def finishes(self, work: Callable[[], object], write_seconds: float = 0.004) -> bool:
        """Whether the work reported success before its kill came."""
        earlier = set(self.folder.glob(self.drafts))
        process = PROCESSES.Process(target=work)

        def writing() -> bool:
            return bool(set(self.folder.glob(self.drafts)) - earlier)

        process.start()
        began = time.monotonic()
        if not self.seconds:
            process.join()
            self.seconds = time.monotonic() - began
        elif self.kills % 2:
            while process.is_alive() and not writing():
                time.sleep(0.0002)
            process.join(random.uniform(0, write_seconds))
        else:
            process.join(random.uniform(0, 1.3 * self.seconds))
        process.kill()
        process.join()
        expect(process.exitcode in (0, -9), f"a run ended with status {process.exitcode}")
        if process.exitcode:
            self.kills += 1
            self.during_writes += writing()
        return not process.exitcode


@cache
def _original(folder: Path) -> Path:
    for index in range(EYES):
        write_periocular_eye(folder / "eyes", index, seed=32, count=2, size=(120, 110))
    eyes = sorted(folder.glob("eyes/*/*/VW"))
    bsif = Bsif()
    key = Key.fit("ksh", [(str(eye), bsif(path)) for eye in eyes for path in eye.iterdir()])
    key.save(folder / "0.key")
    Gallery.create(folder / "eyes.db", key=key)
    return folder


def protected_gallery(folder: Path) -> list[Path]:
    """Makes `eyes.db` and `0.key`, and returns a folder of two photographs for each eye."""
    return sorted(shutil.copytree(_original(folder.with_name("original")), folder).glob("eyes/*/*/VW"))


def expect_whole(gallery: Gallery, eye_id: str, photographs: Path) -> None:
    scores = [gallery.verify(eye_id, Bsif()(path)).score for path in photographs.iterdir()]
    expect(scores == [1, 1], f"{eye_id} does not hold the templates of both its photographs")


def enroll(folder: Path, kills: int) -> Killer:
    """Every confirmed eye is there, and any other is there whole or not at all."""
    eyes = protected_gallery(folder)
    gallery = Gallery(folder / "eyes.db", Key.load(folder / "0.key"))
    killer = Killer(folder, "*-journal")
    confirmed = set()
    numbers = count()
    while killer.kills < kills:
        number = next(numbers)
        eye_id = str(number)
        photographs = eyes[number % EYES]
        options = ["--key", folder / "0.key", "--force"]  # each eye serves many IDs
        if killer.finishes(partial(command, "enroll", gallery.path, eye_id, photographs, *options)):
            confirmed.add(eye_id)
        expect(confirmed <= set(gallery.ids()), "a confirmed enrolment was lost")
        if eye_id in gallery.ids():
            expect_whole(gallery, eye_id, photographs)
            confirmed.add(eye_id)
    return killer


def rekey(folder: Path, kills: int) -> Killer:
    """Every eye is under one key, the old or the new, and that key's file opens."""
    eyes = {f"{eye.parts[-2]}{eye.parts[-3]}": eye for eye in protected_gallery(folder)}
    path = folder / "eyes.db"
    key_file = folder / "0.key"
    key = Key.load(key_file)
    killer = Killer(folder, "*-journal")
    numbers = count(1)
    for eye_id, photographs in eyes.items():
        Gallery(path, key).enroll(eye_id, *map(Bsif(), photographs.iterdir()))
    for infrared in folder.glob("eyes/*/*/NIR/*"):
        infrared.unlink()
    while killer.kills < kills:
        file = folder / f"{next(numbers)}.key"
        keys = ["--old-key", key_file, "--key", file]
        confirmed = killer.finishes(partial(command, "gallery", "rekey", path, folder / "eyes", *keys))
        if confirmed or Gallery(path).settings()["key"] != key.fingerprint:
            key, key_file = Key.load(file), file
        for eye_id, photographs in eyes.items():
            expect_whole(Gallery(path, key), eye_id, photographs)
    return killer


def _templates_in(gallery: Location) -> list[Row]:
    with transaction(gallery) as store:
        return list(store.all_rows())


def upgrade(folder: Path, kills: int) -> Killer:
    """Every template is there, in a gallery that is wholly of one format or the other."""
    folder.mkdir()
    original = Path(shutil.copy(FORMAT_1_GALLERY, folder / "original.db"))
    with closing(sqlite3.connect(original, isolation_level=None)) as connection:
        for _ in range(9):  # to more than SQLite's cache holds, so that the file changes before the commit
            connection.execute("INSERT INTO templates SELECT NULL, id || number, summary, detail FROM templates")
    templates = _templates_in(original)
    killer = Killer(folder, "*/*-journal")
    while killer.kills < kills:
        with tempfile.TemporaryDirectory(dir=folder) as run:
            gallery = Gallery(shutil.copy(original, run))
            confirmed = killer.finishes(partial(command, "gallery", "upgrade", gallery.path), write_seconds=0.05)
            upgraded = gallery.format() > 1
            expect(upgraded or not confirmed, "a confirmed upgrade was lost")
            expect(upgraded == ("template_version" in gallery.settings()), "a gallery is half upgraded")
            gallery.upgrade()
            expect(_templates_in(gallery.path) == templates, "a template was lost or changed")
    return killer


def _train(data: Path, out: Path) -> None:
    cli.options.start_tensorflow()
    from sclera_keras.training import fit, recipes

    network = Network("light_unet", {"filters": [4, 4]})
    recipe = replace(recipes.RECIPES["sclera"]["cpu"], network=network, input_size=(32, 48), validate_every=2)
    fit.train("sclera", data, out, replace(recipe, patience=100), steps=40)


def train(folder: Path, kills: int) -> Killer:
    """A checkpoint never goes back, and a run that was killed ends with the weights of one that was not."""
    for index in range(3):
        write_eye(folder / "eyes", index, seed=32, per_gaze=1, size=(160, 96))
    killer = Killer(folder, "*/.training/*/.*.npz")
    run = 0
    step = 0
    while killer.kills < kills or step:
        out = folder / f"run{run}"
        if killer.kills >= kills:
            killer.seconds = 0  # the last run is left to finish
        finished = killer.finishes(partial(_train, folder / "eyes", out), write_seconds=0.002)
        steps = [read_arrays(file)["steps"][0] for file in out.glob(".training/*/checkpoint.npz")]
        expect(max(steps, default=0) >= step, "a checkpoint was lost")
        step = max(steps, default=0)
        if finished or (out / MANIFEST).exists():
            whole, resumed = (Preset.load(preset).networks["sclera"].arrays for preset in (folder / "run0", out))
            expect(all(abs(whole[name] - resumed[name]).max() < 1e-3 for name in whole), "resuming changed the weights")
            run += 1
            step = 0
    return killer


def export(folder: Path, kills: int) -> Killer:
    """Whatever a server would load holds every file, at the size that an undisturbed export gave it."""

    def sizes(version: Path) -> dict[Path, int]:
        return {file.relative_to(version): file.stat().st_size // 1000 for file in version.rglob("*") if file.is_file()}

    killer = Killer(folder, ".export-*/model")
    confirmed = 0
    while killer.kills < kills:
        confirmed += killer.finishes(partial(command, "export", "--out", folder), write_seconds=2)
        versions = list(folder.glob("[0-9]*"))
        expect(len(versions) >= confirmed, "a confirmed version was lost")
        expect(all(sizes(version) == sizes(folder / "1") for version in versions), "a version is half written")
    return killer


def _enroll_each(folder: Path, eyes: dict[str, Path]) -> None:
    with open(os.devnull, "w") as sys.stdout:
        for eye_id, photographs in eyes.items():
            arguments = ["enroll", folder / "new.db", eye_id, photographs, "--key", folder / "0.key", "--force"]
            expect(not cli.main(list(map(str, arguments)), standalone_mode=False), f"{eye_id} was not enrolled")


def writers(folder: Path, processes: int, each: int) -> int:
    """All begin at once, on a gallery that does not exist yet. Returns the number of enrolments, none of them lost."""
    eyes = protected_gallery(folder)
    shares = [{f"{writer}.{n}": eyes[n % EYES] for n in range(each)} for writer in range(processes)]
    running = [PROCESSES.Process(target=_enroll_each, args=(folder, share)) for share in shares]
    for process in running:
        process.start()
    for process in running:
        process.join()
        expect(process.exitcode == 0, "a writer failed")
    gallery = Gallery(folder / "new.db", Key.load(folder / "0.key"))
    for share in shares:
        for eye_id, photographs in share.items():
            expect_whole(gallery, eye_id, photographs)
    return len(gallery.ids())


if __name__ == "__main__":
    trials = {enroll: 100, rekey: 70, upgrade: 50, train: 20, export: 10}
    parser = argparse.ArgumentParser(description=__doc__)
    for trial, kills in trials.items():
        parser.add_argument(f"--{trial.__name__}", type=int, default=kills, metavar="KILLS")
    parser.add_argument("--writers", type=int, default=8)
    parser.add_argument("--each", type=int, default=10, help="enrolments of each writer")
    options = vars(parser.parse_args())
    PROCESSES.set_forkserver_preload(
        ["sclera_keras.cli", "sclera_keras.recogniser.gallery", "sclera_keras.protection.keys"]
    )
    with tempfile.TemporaryDirectory() as scratch:
        for trial in trials:
            if kills := options[trial.__name__]:
                killer = trial(Path(scratch, trial.__name__), kills)
                print(f"{trial.__name__}: {killer.kills} kills survived, {killer.during_writes} of them during a write")
        enrolled = writers(Path(scratch, "writers"), options["writers"], options["each"])
        print(f"{options['writers']} writers at once: all {enrolled} enrolments kept")
