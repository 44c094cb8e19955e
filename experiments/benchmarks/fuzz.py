"""Feeds damaged files to each parser that this package wrote, under a cap on time and memory.

A parser may give a result, or raise one of the package's errors. Anything else is printed, with its seed.
"""

import argparse
import io
import json
import resource
import shutil
import signal
import sqlite3
import tempfile
import warnings
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from sclera_keras import Gallery, Pipeline
from sclera_keras.benchmarking.figures.scores import figures_of
from sclera_keras.benchmarking.protocols.score_files import read_scores
from sclera_keras.datasets import read_dataset
from sclera_keras.datasets.split_files import Split
from sclera_keras.errors import CodedError
from sclera_keras.io.images import read_image, write_png
from sclera_keras.pipeline.presets import Preset, shipped_presets
from sclera_keras.protection.bsif import Bsif
from sclera_keras.protection.keys import Key

Random = np.random.Generator

_STORED = Path(__file__).parents[2] / "tests" / "stored"
_PROBE = _STORED / "format1" / "own.jpg"
_MAX_SECONDS = 20  # of one case
_MAX_BYTES = 8 * 2**30  # of address space, most of which TensorFlow reserves and never uses
_ODD_VALUES: tuple[Any, ...] = (
    None,
    True,
    -1,
    0,
    10**12,
    1e308,
    float("nan"),
    "",
    "x",
    "../x",
    [],
    [0, 0],
    [[1]],
    {},
    {"a": 1},
)
_ODD_TEXT = (
    b'"',
    b",",
    b";",
    b"\t",
    b"\r",
    b"\n",
    b"\0",
    b"\xff",
    b"inf",
    b"nan",
    b"1e999",
    b"../",
    b"/",
    b"-",
    b"#",
    b".",
)
_XMP = b'<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:Description tiff:Orientation="8"/></x:xmpmeta>'


def damaged(content: bytes, rng: Random, within: int | None = None) -> bytes:
    """The `content`, with a few bytes changed, added, dropped or cut off by an `rng`, `within` so many of its start."""
    for _ in range(rng.integers(1, 4)):
        place, length = int(rng.integers(min(len(content), within or len(content)) + 1)), int(rng.integers(1, 5))
        new = (rng.bytes(length), b"\xff" * length, bytes(length), _ODD_TEXT[rng.integers(len(_ODD_TEXT))], b"")
        chosen = new[rng.integers(len(new))]
        dropped = rng.choice([len(chosen), len(chosen), len(chosen), 0, length, len(content)])
        content = content[:place] + chosen + content[place + dropped :]
    return content


def altered(value: Any, rng: Random) -> Any:
    """Some JSON `value`, with one part of it, which an `rng` picks, dropped or of another kind."""
    if not (isinstance(value, dict | list) and value) or rng.random() < 0.08:
        return _ODD_VALUES[rng.integers(len(_ODD_VALUES))]
    key = [*value][rng.integers(len(value))] if isinstance(value, dict) else rng.integers(len(value))
    if rng.random() < 0.1:
        del value[key]
    else:
        value[key] = altered(value[key], rng)
    return value


def templates(rng: Random, folder: Path) -> None:
    """A gallery whose stored template or settings are damaged."""
    name = rng.choice(["sclera", "sclera-2", "sclera-keyed", "sclera-ksh"])
    path, key = shutil.copy(_STORED / "release2" / f"{name}.db", folder), _STORED / "release2" / f"{name}.key"
    table, column = [("templates", "detail"), ("summaries", "summary"), ("settings", "value")][rng.integers(3)]
    with closing(sqlite3.connect(path)) as connection, connection:
        rows = connection.execute(f"SELECT rowid, {column} FROM {table}").fetchall()
        row, old = rows[rng.integers(len(rows))]
        within = [16, 200, None][rng.integers(3)]
        new = json.dumps(altered(json.loads(old), rng)) if table == "settings" else damaged(old, rng, within)
        connection.execute(f"UPDATE {table} SET {column} = ? WHERE rowid = ?", [new, row])
    gallery = Gallery(path, Key.load(key) if key.exists() else None)
    assert not gallery.verify("007", _stranger()).match and not gallery.identify(_stranger())[0].match


def keys(rng: Random, folder: Path) -> None:
    """A key whose header or arrays are not what they should be. Damage to its bytes fails the archive's checksum."""
    name = rng.choice(["format1/ksh", "format1/keyed", "release2/sclera-keyed", "release2/sclera-ksh"])
    arrays = dict(np.load(_STORED / f"{name}.key"))
    field = "header" if rng.random() < 0.6 else rng.choice([*arrays])
    old = arrays[field]
    if field == "header":
        arrays[field] = np.array(json.dumps(altered(json.loads(str(old)), rng)))
    else:
        arrays[field] = [old.ravel()[:-1], old[None], np.array("x"), np.zeros(0), np.array(-1)][rng.integers(5)]
    np.savez(folder / "key.npz", **arrays)
    gallery = Gallery(_STORED / f"{name}.db", Key.load(folder / "key.npz"))
    assert not gallery.verify("007", _stranger() if "sclera" in name else _strangers_skin()).match


def presets(rng: Random, folder: Path) -> None:
    """A preset whose manifest has been edited. It is run if LiteRT can, and otherwise its networks are built."""
    copy = shutil.copytree(
        shipped_presets()["robust"], folder / "preset", copy_function=lambda old, new: Path(new).symlink_to(old)
    )
    manifest = altered(json.loads((copy / "preset.json").read_bytes()), rng)
    (copy / "preset.json").unlink()
    (copy / "preset.json").write_text(json.dumps(manifest))
    preset = Preset.load(copy)
    if preset.litert_file:
        Pipeline(preset).describe(_PROBE)
    for stage, network in preset.networks.items():
        if network.arguments != Preset.load().networks[stage].arguments:
            network.build()


def manifests(rng: Random, folder: Path) -> None:
    """A dataset's manifest, and a split of it."""
    for name in ("a.png", "b.png", "m.png"):
        write_png(folder / name, np.eye(4, dtype=np.uint8))
    texts = [
        b'path,subject,eye,gaze,spectrum,sclera,sclera_class\na.png,1,L,up,nir,m.png,1\n"b.png",2,R,,,,\n',
        b"path,part\na.png,training\nb.png,test\n",
    ]
    which = rng.integers(2)
    texts[which] = damaged(texts[which], rng)
    for name, text in zip(("list.csv", "split.csv"), texts, strict=True):
        (folder / name).write_bytes(text)
    records = read_dataset(folder / "list.csv")
    for record in records:
        for mask in record.masks.values():
            mask.read()
    Split.read(folder / "split.csv", folder, records)


def score_files(rng: Random, folder: Path) -> None:
    """Each kind of score file."""
    texts = (
        b"reference,probe,score\n" + b"".join(b"%d/a.jpg,%d/b.jpg,0.%d\n" % (a, b, a + b) for a, b in np.ndindex(6, 2)),
        b"1 0.9\n1 0,8\n-1 0.1\n-1 nan\n-1 2e-1\n",
        b"a a p 0.9\na b q 0.1\nb b r 0.7\n",
        b"probe_subject_id;bio_ref_subject_id;score\r\na;a;0,9\r\na;b;0,1\r\n",
    )
    (folder / "scores").write_bytes(damaged(texts[rng.integers(len(texts))], rng))
    assert 0 <= figures_of(read_scores(folder / "scores"))["eer"] <= 1


def orientation(rng: Random, folder: Path) -> None:
    """The exported graph must turn a picture as `read_image` does, or call it unreadable."""
    tags = Image.Exif()
    tags.endian = "<>"[rng.integers(2)]
    tags.update({0x010F: "a maker's name", 0x0112: int(rng.integers(1, 9)), 0x011A: 72.0})
    exif = tags.tobytes()
    metadata: dict[str, Any] = {
        "exif": exif[:6] + damaged(exif[6:], rng),
        "xmp": damaged(_XMP, rng) if rng.random() < 0.5 else b"",
    }
    file = io.BytesIO()
    # A ramp whose eight orientations all differ, even through a lossy codec.
    ramp = np.add.outer(8 * np.arange(8), 8 * np.arange(16)).astype(np.uint8)
    Image.fromarray(ramp).convert("RGB").save(file, ["JPEG", "PNG", "WEBP"][rng.integers(3)], **metadata)
    content = file.getvalue() if rng.random() < 0.8 else damaged(file.getvalue(), rng, within=60)
    served, is_readable = _graph_decoder()(content)
    expected = read_image(content)
    if is_readable and content == file.getvalue():
        assert served.shape == expected.shape and np.abs(served.numpy().astype(int) - expected).mean() < 5


PARSERS: dict[str, Callable[[Random, Path], None]] = {
    parser.__name__: parser for parser in (templates, keys, presets, manifests, score_files, orientation)
}


def faults_of(parser: str, seeds: range | list[int]) -> Iterator[str]:
    """A line for each of the `seeds` at which a `parser` did anything but answer or refuse."""
    for seed in seeds:
        try:
            with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
                PARSERS[parser](np.random.default_rng(seed), Path(folder))
        except CodedError:
            pass
        except Exception as error:
            yield f"{parser} {seed}: {type(error).__name__}: {' '.join(str(error).split())[:200]}"


@cache
def _stranger() -> Any:
    return Pipeline.from_preset().describe(_PROBE.with_name("stranger.jpg"))


@cache
def _strangers_skin() -> Any:
    return Bsif()(_PROBE.with_name("stranger.jpg"))


@cache
def _graph_decoder() -> Callable[[bytes], Any]:
    import tensorflow as tf

    from sclera_keras.serving.decoding import decode

    return tf.function(decode, input_signature=[tf.TensorSpec([], tf.string)], autograph=False)


def _time_out(*given: object) -> None:
    raise RuntimeError(f"it took over {_MAX_SECONDS} s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parsers", nargs="+", choices=PARSERS, default=list(PARSERS))
    parser.add_argument("--cases", type=int, default=2000, help="for each parser")
    options = parser.parse_args()
    resource.setrlimit(resource.RLIMIT_AS, (_MAX_BYTES, _MAX_BYTES))
    signal.signal(signal.SIGALRM, _time_out)
    for name in options.parsers:
        faults = 0
        for seed in range(options.cases):
            signal.alarm(_MAX_SECONDS)
            for fault in faults_of(name, [seed]):
                print(fault, flush=True)
                faults += 1
        signal.alarm(0)
        print(f"{name}: {faults} faults in {options.cases} cases", flush=True)


if __name__ == "__main__":
    main()
