"""The renderer's seeds for training material. Measurements use others, so they never meet a training identity."""

REGION_SEED = 1001
VESSEL_SEED = 1002
TRUE_MAP_SEED = 1003
WINDOW_SEED = 1005
MARK_SEED = 1006
FINDER_SEED = 1007
MACRO_SEED = 1008
PLAIN_SEED = 1009
