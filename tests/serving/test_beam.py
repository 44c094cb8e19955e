import io
import pickle

import apache_beam as beam
import numpy as np
from apache_beam.io.filesystems import FileSystems
from apache_beam.options.pipeline_options import PipelineOptions

from sclera_keras import Pipeline
from sclera_keras.io import images
from sclera_keras.matching.features import extract
from sclera_keras.serving.beam import ReadEyes, _Read


def test_the_local_runner_agrees_with_segment_loads_once_and_sets_bad_files_apart(
    run, robust, photographs, tmp_path, monkeypatch
):
    loads = []
    monkeypatch.setattr(Pipeline, "from_preset", lambda name: loads.append(name) or robust)
    (tmp_path / "empty.jpg").touch()
    good, bad = sorted((photographs / "ann").iterdir()), [tmp_path / "empty.jpg", tmp_path / "gone.jpg"]

    def keep(result, kind):
        (tmp_path / f"{kind} {result.path.rpartition('/')[2]}").write_bytes(pickle.dumps(result))

    options = PipelineOptions([], direct_num_workers=2, direct_running_mode="multi_threading")
    with beam.Pipeline("FnApiRunner", options) as pipeline:
        read = pipeline | beam.Create([*good, *bad]) | ReadEyes()
        read.eyes | "Keep eyes" >> beam.Map(keep, "eye")
        read.bad | "Keep bad files" >> beam.Map(keep, "bad")

    assert loads == ["robust"]
    assert sorted(path.name for path in tmp_path.glob("bad *")) == ["bad empty.jpg", "bad gone.jpg"]
    run("segment", *good, "--out", tmp_path / "out")
    for path in good:
        eye = pickle.loads((tmp_path / f"eye {path.name}").read_bytes())
        for part, png in {"sclera": eye.sclera_png, "vessels": eye.vessels_png}.items():
            written = images.read_grey(tmp_path / "out" / f"{path.stem}_{part}.png")
            np.testing.assert_array_equal(images.read_grey(io.BytesIO(png)), written)
        assert eye.features == extract(robust(path).pattern).to_bytes()


def test_a_remote_file_that_cannot_be_read_is_set_apart(robust, monkeypatch):
    def forbidden(path):
        raise RuntimeError("403 Forbidden")

    reader = _Read("robust")
    reader._pipeline = robust
    (unknown,) = reader.process("nowhere://bucket/eye.jpg")
    monkeypatch.setattr(FileSystems, "open", forbidden)
    (refused,) = reader.process("bucket/eye.jpg")
    assert (unknown.tag, refused.tag, refused.value.error) == ("bad", "bad", "403 Forbidden")
    assert "apache-beam[gcp]" in unknown.value.error
