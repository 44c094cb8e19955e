"""What holds for every trait, plain or protected."""

from dataclasses import replace

import numpy as np
import pytest

from sclera_keras import InputError, UnusablePhotograph
from sclera_keras.protection.bsif import Bsif
from sclera_keras.protection.keys import Key
from sclera_keras.traits import TRAITS, matcher_of, trait_named, trait_of, trait_with_matcher
from sclera_keras.traits.aligned import AlignedPeriocular
from sclera_keras.traits.fused import Both, fuse
from sclera_keras.traits.sclera.keys import keyed_key
from tests.samples import STORED, stored_eyes


@pytest.fixture(scope="module")
def samples():
    """Two of ann's and two of bob's, by the trait that takes them."""
    eyes = stored_eyes()
    skins = [Bsif()(path) for path in sorted((STORED / "readings1").glob("*.jpg"))]
    aligned = [AlignedPeriocular(np.tile(skin.features, 2) / 2, "filters+finder") for skin in skins]
    both = [Both(*pair) for pair in zip(eyes, skins, strict=True)]
    return {"sclera": eyes, "periocular": skins, "both": both, "periocular-aligned": aligned}


@pytest.fixture(params=[*(trait.name for trait in TRAITS), "ksh", "keyed", "keyed sclera"])
def trait(request):
    if request.param == "keyed sclera":
        return trait_named("sclera").protection.under(keyed_key())
    if request.param in ("ksh", "keyed"):
        return trait_named("periocular").protection.under(Key.load(STORED / "format1" / f"{request.param}.key"))
    return trait_named(request.param)


def test_a_template_is_most_like_itself_and_never_shows_its_bytes(trait, samples):
    templates = [trait.encode(sample) for sample in samples[trait.name]]
    assert trait_of(samples[trait.name][0]) == trait.name
    assert len({len(template.summary) for template in templates}) == 1
    for own, probe in enumerate(templates):
        scores = trait.scores(probe, templates)
        assert scores[own] == scores.max() <= trait.scale.top
        assert scores[own] == trait.scale.top or trait.scale.top == np.inf
    assert len(repr(templates[0])) < 30


def test_the_shortlist_is_the_best_400(trait, samples, monkeypatch):
    monkeypatch.setattr("sclera_keras.traits.sclera.summaries.CODE_SHORTLIST", 800)  # sides of an eye
    stranger, _, owner, _ = (trait.encode(sample) for sample in samples[trait.name])
    assert stranger != owner
    is_owners = np.random.default_rng(0).permutation(900) < 400
    summaries = np.array([np.frombuffer((owner if own else stranger).summary, np.uint8) for own in is_owners])
    assert sorted(trait.shortlist(trait.probe(samples[trait.name][2]), summaries)) == np.flatnonzero(is_owners).tolist()


@pytest.mark.parametrize("trait_name", sorted({trait.name for trait in TRAITS}))
def test_the_default_matcher_scores_as_a_new_gallery_does(trait_name, samples):
    trait = trait_named(trait_name)
    name, matcher = matcher_of(trait)
    assert trait_with_matcher(name).name == trait.name.removesuffix("-aligned")
    assert trait_with_matcher(None).name == "sclera"
    first, *others = samples[trait.name]
    in_a_gallery = trait.scores(trait.encode(first), [trait.encode(other) for other in others])
    assert matcher.scores(matcher.template(first), [*map(matcher.template, others)]) == pytest.approx(in_a_gallery)
    with pytest.raises(InputError, match=f"no matcher 'iris' for the {trait.name} trait"):
        matcher_of(trait, "iris")


def test_either_half_refuses_a_fused_sample_and_names_its_matcher(samples):
    eye, skin = samples["both"][0]
    blurred = replace(eye, quality=replace(eye.quality, reason="blurred"))
    for sample, reason in [(Both(blurred, skin), "blurred"), (Both(eye, replace(skin, blank=True)), "blank")]:
        with pytest.raises(UnusablePhotograph) as refusal:
            sample.require_usable()
        assert refusal.value.reason == refusal.value.code == reason
    assert {matcher_of(trait_named("both"), half)[0] for half in ("geometric", "chi2")} == {"geometric+chi2"}
    assert trait_named("both").protection is None


def test_the_skin_moves_a_score_by_six_for_each_halving_and_by_five_at_most():
    chi2 = np.array([0, 0.9, 1.8 / 2**0.5, 1.8, 1.8 * 2**0.5, 100])
    assert fuse(np.full(6, 10.0), chi2) == pytest.approx([15, 15, 13, 10, 7, 5])
