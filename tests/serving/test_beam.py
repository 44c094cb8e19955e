import errno
import io
import pickle

import apache_beam as beam
import numpy as np
import pytest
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


class CloudError(Exception):
    pass


def raising(error):
    def call(*given):
        raise error

    return call


@pytest.fixture
def reader(robust):
    reader = _Read("robust")
    reader._pipeline = robust
    return reader


def test_a_remote_file_that_is_missing_is_set_apart(reader, monkeypatch):
    monkeypatch.setattr(FileSystems, "open", raising(CloudError("404 Not Found")))
    monkeypatch.setattr(FileSystems, "exists", lambda path: False)
    (missing,) = reader.process("bucket/eye.jpg")
    assert (missing.tag, missing.value.error) == ("bad", "404 Not Found")


@pytest.mark.parametrize(
    ("error", "exists"),
    [
        (CloudError("503"), raising(CloudError("503"))),
        (CloudError("503"), lambda path: True),
        (OSError(errno.ESTALE, "Stale file handle"), lambda path: False),
    ],
)
def test_storage_that_is_down_fails_the_bundle(reader, monkeypatch, error, exists):
    monkeypatch.setattr(FileSystems, "open", raising(error))
    monkeypatch.setattr(FileSystems, "exists", exists)
    with pytest.raises(type(error)):
        list(reader.process("bucket/eye.jpg"))


def test_a_file_system_that_is_not_installed_fails_the_bundle(reader):
    with pytest.raises(ValueError, match=r"apache-beam\[gcp\]"):
        list(reader.process("nowhere://bucket/eye.jpg"))
