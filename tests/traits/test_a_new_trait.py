import numpy as np

from sclera_keras import Recogniser, traits
from sclera_keras.io import images
from tests.traits.tint import Tint


def test_a_trait_of_one_file_and_one_line_goes_through_every_command(run, tmp_path, monkeypatch):
    monkeypatch.setattr(traits, "TRAITS", [*traits.TRAITS, Tint()])  # the one line

    monkeypatch.chdir(tmp_path)
    for name, colour in {"red": (200, 0, 0), "green": (0, 200, 0), "blue": (0, 0, 200), "grey": (90, 90, 90)}.items():
        for number in range(2):
            images.write_png(tmp_path / "eyes" / name / f"{number}.png", np.full((8, 8, 3), colour, np.uint8) + number)
    images.write_png(tmp_path / "black.png", np.zeros((8, 8, 3), np.uint8))

    assert "tint" in run("enroll", "--help").stdout
    (pair,) = run("compare", "eyes/red", "--trait", "tint", "--json").json["pairs"]
    assert pair["score"] == -np.sqrt(3)
    assert run("gallery", "create", "made.db", "--trait", "tint", "--json").json["template_version"] == "mean-colour-1"
    run("enroll", "made.db", "red", "eyes/red/0.png")
    run("enroll", "made.db", "blue", "eyes/blue/0.png")
    run("enroll", "implied.db", "red", "eyes/red/0.png", "--trait", "tint")
    for gallery in ("made.db", "implied.db"):
        assert run("verify", gallery, "red", "eyes/red/1.png", "--json").json["score"] == pair["score"]
        run("verify", gallery, "red", "eyes/green/1.png", status=1)
    assert run("verify", "made.db", "red", "black.png", "--json", status=3).json["reason"] == "black"
    assert run("identify", "made.db", "eyes/blue/1.png", "--json").json["candidates"][0]["id"] == "blue"
    for number in range(24):
        images.write_png(tmp_path / "many" / str(number) / "0.png", np.full((8, 8, 3), 10 + 10 * number, np.uint8))
    assert run("calibrate", "made.db", "many", "--far", 0.1, "--json").json["false_match_rate"] <= 0.1
    run("gallery", "rekey", "made.db", "eyes")
    run("gallery", "upgrade", "made.db")
    run("gallery", "remove", "made.db", "blue")
    assert run("gallery", "list", "made.db", "--json").json["eyes"] == [{"id": "red", "photographs": 2}]
    assert Recogniser("made.db").verify("red", np.full((4, 4, 3), (195, 0, 0), np.uint8)).match
