"""Enrols and verifies with an export, loaded as a server loads it. It is run as a script, and cannot import our code.

Its arguments are the export and a folder, which holds `enrolled/` and a folder of probes for each condition. It writes
each probe's answers against every template beside the probe, as JSON.
"""

import json
import sys
from pathlib import Path


def main(model: str, folder: str) -> None:
    sys.modules.update(dict.fromkeys(["sclera_keras", "keras"]))  # type: ignore[arg-type]
    import tensorflow as tf

    with tf.compat.v1.Session(graph=tf.Graph()) as session:
        signatures = tf.compat.v1.saved_model.load(session, ["serve"], model).signature_def

        def run(signature: str, **inputs: list[bytes]) -> dict[str, list]:
            feeds = {signatures[signature].inputs[name].name: batch for name, batch in inputs.items()}
            outputs = session.run({name: each.name for name, each in signatures[signature].outputs.items()}, feeds)
            return {name: batch.tolist() for name, batch in outputs.items()}

        enrolled = sorted(Path(folder, "enrolled").iterdir())
        templates = [run("describe", image_bytes=[file.read_bytes()])["template"][0] for file in enrolled]
        for file in sorted(set(Path(folder).glob("*/*")) - set(enrolled)):
            answers = run("compare", template=templates, image_bytes=[file.read_bytes()] * len(templates))
            file.with_suffix(".json").write_text(json.dumps(answers, default=bytes.decode))


if __name__ == "__main__":
    main(*sys.argv[1:])
