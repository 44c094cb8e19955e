"""Each part of a picture has a random generator and textures of its own, so that its draws move no other part."""

from enum import IntEnum


class IdentityStream(IntEnum):
    """Follows `Identity.seed` in a generator's seed."""

    EYEBALL = 1
    SKIN = 2
    HAIR = 3
    HAIR_COLOUR = 4
    BLEMISHES = 5
    LIFELIKE = 6
    SPECTACLES = 7
    WEATHERING = 8
    ARCUS = 9


class CaptureStream(IntEnum):
    """Follows `Capture.seed` in a generator's seed."""

    REFLECTIONS = 1
    SENSOR = 2
    WET_GLARE = 3
    SPECTACLES = 4
    FINGER = 5


class IdentityTexture(IntEnum):
    """Added to `Identity.seed`, for the seed of `fields.noise`."""

    SCLERA_BLOTCHES = 0
    SCLERA_PIGMENT = 1
    FLESH_LUMPS = 2
    IRIS_WARP = 3
    IRIS_FIBRES = 4
    IRIS_CRYPTS = 5
    PIGMENT_SPOTS = 6
    INNER_LID = 7
    SCLERA_FRECKLES = 8
    SCLERA_YELLOWING = 9
    PORES = 10
    WRINKLES = 11
    UNEVENNESS = 12
    SKIN_BLOOD = 13
    SKIN_MELANIN = 14
    FRECKLES = 15


class CaptureTexture(IntEnum):
    """Added to `Capture.seed`, for the seed of `fields.noise`."""

    RIPPLE_X = 0
    RIPPLE_Y = 1
    ROOM = 2
    TEAR_BREAKS = 3
    FOLDS = 4
    SPARKLE = 5
    DAILY_REDNESS = 6
    LENS = 7
