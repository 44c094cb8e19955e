"""The shipped presets' recipes. Each model card says how its weights relate to these numbers."""

from dataclasses import replace

from experiments.presets.cascade_maps import DrawnMaps, MacroMaps, TracedMaps
from experiments.presets.material import (
    Barred,
    Drawings,
    LondonEyes,
    LondonFaces,
    Macros,
    Marked,
    MarkedLondonTiles,
    MarkedMacroTiles,
    MarkedRetinalTiles,
    MarkedTiles,
    NoEye,
    PlainTiles,
    RenderedEyes,
    RenderedTiles,
    RetinalTiles,
    TrueMaps,
)
from sclera_keras.pipeline.limits import Limits
from sclera_keras.pipeline.presets import Network, Settings
from sclera_keras.training.objectives import (
    DescriptorObjective,
    IdentityObjective,
    MarkedVesselObjective,
    RegionObjective,
    VesselObjective,
)
from sclera_keras.training.optimizers import AdamW
from sclera_keras.training.phases import Phase, PresetRecipe, StageRecipe
from sclera_keras.training.pools import Pool
from sclera_keras.training.whitening import Whitening

# Rendered identities are numbered. A phase that is to meet new ones starts at the next multiple of this.
_BLOCK = 100_000
_HELD_OUT = 99 * _BLOCK  # the first identity for validation

_TILE_SIDE = 96
_MAP_SIZE = (96, 144)
_IDENTITIES = 2000  # rendered, for the identity head of eq. 13.4
_TRAINING_MACROS = 33


def _region_pools(block: int, rendered: int = 2250, london_share: float = 0.24) -> tuple[Pool, ...]:
    no_eye_share = 0.05
    return (
        Pool(RenderedEyes(first=block * _BLOCK), rendered, weight=1 - london_share - no_eye_share),
        Pool(LondonEyes("train"), weight=london_share),
        Pool(NoEye(), 400, weight=no_eye_share),
    )


def _tile_pools(block: int) -> tuple[Pool, ...]:
    return (
        Pool(RenderedTiles(_TILE_SIDE, first=block * _BLOCK), 160, weight=16),
        Pool(RetinalTiles(_TILE_SIDE, zoom=0.8), weight=1),
    )


_HELD_OUT_TILES = (Pool(RenderedTiles(_TILE_SIDE, first=_HELD_OUT), 16),)
_HELD_OUT_REGIONS = (
    Pool(RenderedEyes(first=_HELD_OUT, skin="validation"), 96, weight=3),
    Pool(LondonEyes("validation"), weight=1),
)

_SEGNET_VESSELS = VesselObjective(
    supervised_layers=("encoder1_2", "encoder2_2", "encoder3_3", "decoder4_1", "decoder3_1", "decoder2_1")
)

SEGNET = PresetRecipe(
    # A ScleraNET this small needs the eye brought to one position and scale, where the paper's takes the whole map.
    Settings(sclera_size=(144, 192), second_look=True, map_view="window", map_size=_MAP_SIZE),
    {
        "sclera": StageRecipe(
            Network("segnet", {"width": [0.25, 0.125, 0.125, 0.125, 0.125]}),
            (
                Phase(
                    RegionObjective((96, 128)),
                    _region_pools(block=0),
                    _HELD_OUT_REGIONS,
                    steps=1500,
                    batch=8,
                    optimizer=AdamW(0.005),
                ),
                Phase(
                    RegionObjective((144, 192)),
                    _region_pools(block=1),
                    _HELD_OUT_REGIONS,
                    steps=2000,
                    batch=8,
                    optimizer=AdamW(0.003),
                ),
                Phase(
                    RegionObjective((144, 192)),
                    _region_pools(block=1),
                    _HELD_OUT_REGIONS,
                    steps=3500,
                    batch=6,
                    optimizer=AdamW(0.003),
                ),
                Phase(
                    RegionObjective((144, 192)),
                    _region_pools(block=2, rendered=1350, london_share=0.5),
                    _HELD_OUT_REGIONS,
                    steps=4000,
                    batch=8,
                    optimizer=AdamW(0.0015),
                ),
            ),
        ),
        "vessels": StageRecipe(
            # Thin lines reach the decoder through the first blocks' indices, so the width is spent there.
            Network("segnet", {"width": [0.25, 0.25, 0.125, 0.0625, 0.0625]}),
            (
                Phase(
                    _SEGNET_VESSELS,
                    _tile_pools(block=0),
                    _HELD_OUT_TILES,
                    steps=3500,
                    batch=8,
                    optimizer=AdamW(0.005),
                ),
                Phase(
                    _SEGNET_VESSELS,
                    _tile_pools(block=1),
                    _HELD_OUT_TILES,
                    steps=2000,
                    batch=8,
                    optimizer=AdamW(0.004),
                ),
            ),
        ),
        "scleranet": StageRecipe(
            Network("scleranet", {"identities": None, "input_shape": [*_MAP_SIZE, 1], "width": 0.25}),
            (
                Phase(
                    IdentityObjective(_MAP_SIZE, _IDENTITIES + _TRAINING_MACROS),
                    (
                        Pool(TracedMaps(), 240, weight=0.22),
                        Pool(DrawnMaps(), _IDENTITIES, weight=0.74),
                        Pool(MacroMaps(first_identity=_IDENTITIES), weight=0.04),
                    ),
                    (Pool(DrawnMaps("validation"), _IDENTITIES),),
                    steps=1500,
                    batch=64,
                    optimizer=AdamW(0.004, warm_up_steps=100),
                    validate_every=500,
                    validation_batches=4,
                ),
            ),
            needs=("sclera", "vessels"),
            temporary_batch_norm=True,
        ),
    },
    Limits(min_certainty=0.82),
    is_judged=True,
)

_MARKED_TILE_SIDE = 128
_BLOOD_MARKED_TILES = MarkedTiles(_MARKED_TILE_SIDE, bloodlike_share=0.6)
_MARKED_RETINAS = Pool(MarkedRetinalTiles(_MARKED_TILE_SIDE), weight=1)

_HELD_OUT_PICTURES = (
    Pool(Marked(RenderedEyes(first=_HELD_OUT, skin="validation", lifelike=True)), 96, weight=3),
    Pool(LondonEyes("validation"), weight=2),
    Pool(LondonFaces("validation"), 32, weight=0.5),
)


def _on_real_eyes(steps: int, learning_rate: float, plain_views: int, plain_share: float) -> Phase:
    """A phase of the vessel network. `plain_share` of its tiles are clean: without those, its lines grow blunt."""
    side, bloodlike_share, others = _MARKED_TILE_SIDE, 0.3, (1 - plain_share) / 0.7
    return Phase(
        MarkedVesselObjective(),
        (
            Pool(MarkedTiles(side, bloodlike_share=bloodlike_share), 600, weight=0.33 * others),
            Pool(PlainTiles(side), plain_views, weight=plain_share),
            Pool(MarkedMacroTiles(side, bloodlike_share), 132, weight=0.25 * others),
            Pool(MarkedLondonTiles(side, bloodlike_share=bloodlike_share), weight=0.1 * others),
            replace(_MARKED_RETINAS, weight=0.02 * others),
        ),
        (
            Pool(MarkedTiles(side, _HELD_OUT, bloodlike_share), 40, weight=0.6),
            Pool(PlainTiles(side, _HELD_OUT), 16, weight=0.3),
            Pool(MarkedLondonTiles(side, "validation"), weight=0.1),
        ),
        steps=steps,
        batch=8,
        optimizer=AdamW(learning_rate, warm_up_steps=100),
        validate_every=steps,  # no macro is held out, so an earlier step must not win
        validation_batches=32,
    )


ROBUST = PresetRecipe(
    Settings(
        sclera_size=(192, 256),
        second_look=True,
        tracing="unmasked",
        patch_size=(384, 640),
        snug_sizes=((256, 576), (320, 576)),
        exact_resampling=False,
        sharpening=2.0,
        agt_offset=0.26,
        map_view="window",
        map_size=_MAP_SIZE,
    ),
    {
        "sclera": StageRecipe(
            Network("light_unet", {"classes": 4, "filters": [16, 32, 64, 96, 128], "stride": 2}),
            (
                Phase(
                    RegionObjective((128, 160)),
                    _region_pools(block=0),
                    _HELD_OUT_REGIONS,
                    steps=2000,
                    batch=8,
                    optimizer=AdamW(0.004),
                ),
                Phase(
                    RegionObjective((192, 256)),
                    _region_pools(block=1),
                    _HELD_OUT_REGIONS,
                    steps=7000,
                    batch=8,
                    optimizer=AdamW(0.0025),
                ),
                Phase(
                    RegionObjective((192, 256)),
                    (
                        Pool(Marked(RenderedEyes(first=2 * _BLOCK, max_zoom=1.9, lifelike=True)), 1800, weight=0.5),
                        Pool(Marked(RenderedEyes(first=3 * _BLOCK)), 400, weight=0.09),
                        Pool(Marked(LondonEyes("train"), share=0.15), weight=0.24),
                        Pool(LondonFaces("train"), 700, weight=0.11),
                        Pool(Marked(NoEye()), 300, weight=0.04),
                        Pool(Drawings(), 150, weight=0.02),
                    ),
                    _HELD_OUT_PICTURES,
                    steps=5000,
                    batch=8,
                    optimizer=AdamW(0.0012),
                    validate_every=1000,
                    validation_batches=24,
                ),
                Phase(
                    RegionObjective((192, 256)),
                    (
                        Pool(Barred(Marked(RenderedEyes(4 * _BLOCK, max_zoom=1.9, lifelike=True))), 1400, weight=0.37),
                        Pool(Barred(Marked(Macros(), share=0.2), share=0.06), 990, weight=0.22),
                        Pool(Marked(RenderedEyes(first=3 * _BLOCK)), 200, weight=0.04),
                        Pool(Barred(Marked(LondonEyes("train"), share=0.15)), weight=0.24),
                        Pool(LondonFaces("train"), 400, weight=0.08),
                        Pool(Barred(Marked(NoEye())), 300, weight=0.035),
                        Pool(Drawings(), 150, weight=0.015),
                    ),
                    _HELD_OUT_PICTURES,
                    steps=3000,
                    batch=8,
                    optimizer=AdamW(0.0008, warm_up_steps=100),
                    validate_every=3000,  # no macro is held out, so an earlier step must not win
                    validation_batches=12,
                ),
            ),
        ),
        "vessels": StageRecipe(
            Network("contrast_unet", {"classes": 3, "filters": [24, 32, 48, 64, 80]}),
            (
                Phase(
                    MarkedVesselObjective(),
                    (Pool(MarkedTiles(_MARKED_TILE_SIDE), 1000, weight=24), _MARKED_RETINAS),
                    (Pool(MarkedTiles(_MARKED_TILE_SIDE, first=_HELD_OUT), 40),),
                    steps=6000,
                    batch=8,
                    optimizer=AdamW(0.003),
                    validate_every=1000,
                    validation_batches=32,
                ),
                Phase(
                    MarkedVesselObjective(),
                    (Pool(_BLOOD_MARKED_TILES, 1000, weight=24), _MARKED_RETINAS),
                    (Pool(replace(_BLOOD_MARKED_TILES, first=_HELD_OUT), 40),),
                    steps=13_000,
                    batch=8,
                    optimizer=AdamW(0.002),
                    validate_every=1000,
                    validation_batches=32,
                ),
                _on_real_eyes(steps=14_000, learning_rate=0.002, plain_views=450, plain_share=0.3),
                _on_real_eyes(steps=9000, learning_rate=0.0012, plain_views=900, plain_share=0.5),
            ),
        ),
        "scleranet": StageRecipe(
            Network(
                "scleranet",
                {"identities": None, "input_shape": [*_MAP_SIZE, 1], "width": 0.25, "even_strength": True},
            ),
            (
                Phase(
                    DescriptorObjective(_MAP_SIZE),
                    (Pool(TrueMaps(_MAP_SIZE, lifelike=True), 2400),),
                    (Pool(TrueMaps(_MAP_SIZE, first=_HELD_OUT, lifelike=True), 96),),
                    steps=6000,
                    batch=32,  # pairs
                    optimizer=AdamW(0.002),
                    validate_every=500,
                    validation_batches=8,
                ),
            ),
            temporary_batch_norm=True,
            whitening=Whitening(Pool(TrueMaps(_MAP_SIZE, lifelike=True), 2400)),
        ),
    },
    Limits(min_certainty=0.5, min_iris_width=60, min_visible_sclera=0.15, min_vessel_content=0.008),
)

RECIPES = {"robust": ROBUST, "segnet": SEGNET}
