"""Enrols and verifies with an export, loaded as a server loads it. It is run as a script, and cannot import our code.

Its arguments are the export, and then pairs of folders: the pictures to enrol, and the probes. Beside each probe it
writes the answers against every template, as JSON.
"""

import json
import sys
from functools import cache
from pathlib import Path


def main(model: str, *folders: str) -> None:
    sys.modules.update(dict.fromkeys(["sclera_keras", "keras"]))  # type: ignore[arg-type]
    import tensorflow as tf

    with tf.compat.v1.Session(graph=tf.Graph()) as session:
        signatures = tf.compat.v1.saved_model.load(session, ["serve"], model).signature_def

        def run(signature: str, **inputs: list[bytes]) -> dict[str, list]:
            feeds = {signatures[signature].inputs[name].name: batch for name, batch in inputs.items()}
            outputs = session.run({name: each.name for name, each in signatures[signature].outputs.items()}, feeds)
            return {name: batch.tolist() for name, batch in outputs.items()}

        @cache
        def enrol(folder: str) -> list[bytes]:
            return [run("describe", image_bytes=[file.read_bytes()])["template"][0] for file in pictures_in(folder)]

        for templates, probes in zip(map(enrol, folders[::2]), folders[1::2], strict=True):
            for file in pictures_in(probes):
                answers = run("compare", template=templates, image_bytes=[file.read_bytes()] * len(templates))
                file.with_suffix(".json").write_text(json.dumps(answers, default=bytes.decode))


def pictures_in(folder: str) -> list[Path]:
    return sorted(Path(folder).glob("*.picture"))


if __name__ == "__main__":
    main(*sys.argv[1:])
