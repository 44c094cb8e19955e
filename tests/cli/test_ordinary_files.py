"""Photographs as cameras and editors save them, through every command that reads one."""

import cv2
import numpy as np
import pillow_heif
import pytest
from PIL import Image
from skimage import data

from sclera_keras import Gallery
from sclera_keras.datasets import read_dataset
from sclera_keras.io import images
from sclera_keras.metrics import Overlap, mask_figures

TURNS = Image.Transpose
AS_STORED = {  # what each EXIF orientation undoes
    2: TURNS.FLIP_LEFT_RIGHT, 3: TURNS.ROTATE_180, 4: TURNS.FLIP_TOP_BOTTOM, 5: TURNS.TRANSPOSE, 6: TURNS.ROTATE_90,
    7: TURNS.TRANSVERSE, 8: TURNS.ROTATE_270,
}  # fmt: skip


@pytest.fixture(scope="module")
def album(shoot, tmp_path_factory):
    """One photograph saved in eighteen ways, among clutter."""
    folder, image = tmp_path_factory.mktemp("album") / "Pérez", shoot(0, size=(600, 350)).image
    picture = Image.fromarray(image)
    folder.mkdir()
    pillow_heif.register_heif_opener()
    for orientation, turn in AS_STORED.items():
        exif = Image.Exif()
        exif[0x0112] = orientation
        picture.transpose(turn).save(folder / f"turned {orientation}.jpg", exif=exif, quality=95)
    for name, mode in {
        "眼 1.JPG": "RGB", "a.jpg": "CMYK", "a.png": "RGBA", "b.bmp": "RGB", "c.webp": "RGB", "d.HEIC": "RGB",
        "e.tif": "RGB", "grey.png": "L",
    }.items():  # fmt: skip
        picture.convert(mode).save(folder / name, **({} if "tif" in name else {"quality": 90}))
    picture.quantize().save(folder / "palette.png")
    for suffix in (".png", ".tiff"):
        (folder / f"deep{suffix}").write_bytes(cv2.imencode(suffix, image[..., ::-1] * np.uint16(257))[1])
    for name in (".DS_Store", "._a.jpg", "Thumbs.db", "README.txt"):
        (folder / name).write_bytes(b"clutter")
    images.write_png(folder / "b_sclera.png", image[..., 0] > 128)
    return folder


def test_every_form_is_segmented_alike(run, album, shoot, tmp_path):
    run("segment", album, "--out", tmp_path / "眼")
    masks, truth = list(tmp_path.rglob("*_sclera.png")), shoot(0, size=(600, 350)).sclera
    assert len(masks) == 18
    assert all(mask_figures(Overlap.of(images.read_mask(m), truth))[2] > 0.85 for m in masks)


def test_every_form_is_enrolled_checked_and_recognised(run, album, photographs, tmp_path):
    assert run("dataset", "check", album, "--json", status=2).json["photographs"] == 18
    run("enroll", tmp_path / "one.db", "=1+1", album / "b.bmp")
    for path in sorted(album.glob("[a-et眼p]*"))[::2]:
        assert "sclera" in path.name or run("verify", tmp_path / "one.db", "=1+1", path, "--json").json["id"] == "=1+1"

    pairs = run("compare", album, photographs / "bob" / "0.jpg", "--trait", "periocular", "--json").json["pairs"]
    own, other = ([pair["score"] for pair in pairs if ("bob" in pair["probe"]) == side] for side in (False, True))
    assert len(own) == 18 * 17 / 2
    assert min(own) > max(other)


def test_each_unusable_picture_exits_with_3_and_matches_nothing(run, shoot, photographs, tmp_path):
    gallery = tmp_path / "eyes.db"
    run("enroll", gallery, "ann", photographs / "ann" / "0.jpg")
    for name, picture in {
        "closed": shoot(0, opening=0.0).image,
        "no eye": data.chelsea()[200:],
        "black": np.zeros((300, 400, 3), np.uint8),
        "blurred": cv2.GaussianBlur(shoot(0).image, (0, 0), 7),
        "small": shoot(0, size=(135, 80)).image,
    }.items():
        images.write_png(path := tmp_path / f"{name}.png", picture)
        for command in (["enroll", gallery, "x"], ["verify", gallery, "ann"], ["identify", gallery]):
            assert run(*command, path, status=3).stderr.startswith(f"unusable: {path}: ")
    assert Gallery(gallery).ids() == {"ann": 1}


@pytest.mark.parametrize(("side", "advice"), [(400, "times closer"), (3000, "blurred")])
def test_a_whole_face_with_no_detail_is_told_what_to_do(robust, side, advice):
    face = cv2.resize(data.astronaut()[30:190, 145:305], (side, side), interpolation=cv2.INTER_CUBIC)
    assert advice in robust.describe(face).quality.advice


def test_thumbnails_and_deleted_files_on_a_nas_are_not_enrolled(run, shoot, tmp_path):
    for folder in ("", "@eaDir/eye.jpg", "#recycle", "@Recycle", "$RECYCLE.BIN/S-1-5", ".@__thumb", "Thumbnails"):
        (tmp_path / "@ann" / folder).mkdir(parents=True)
        (tmp_path / "@ann" / folder / "eye.jpg").write_bytes(shoot(0).jpeg)
    run("enroll", tmp_path / "eyes.db", "ann", tmp_path / "@ann")
    assert Gallery(tmp_path / "eyes.db").ids() == {"ann": 1}
    assert [record.identity for record in read_dataset(tmp_path)] == ["@ann"]
