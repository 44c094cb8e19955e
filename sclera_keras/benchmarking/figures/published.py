"""The papers' own figures, to print beside ours. Every rate is in 0-1."""

from typing import NamedTuple


class PeriocularRow(NamedTuple):
    """A row of Tables 3-5 of Raja et al. `gmr` is the genuine match rate at 0.01 % false matches."""

    eer: float
    gmr: float


class SegmentationRow(NamedTuple):
    """A row of Table 13.4 or 13.5 of Rot et al.: means over images, and the time for one."""

    precision: float
    recall: float
    f1: float
    f1_std: float
    seconds: float


class RecognitionRow(NamedTuple):
    """A row of Table 13.6 of Rot et al. The verification rates are at 0.1 % and at 1 % false matches."""

    strict_verification_rate: float
    lax_verification_rate: float
    eer: float
    auc: float


# How Rot et al. spell each method and descriptor.
NAMES = {
    "segnet": "SegNet",
    "unet": "UNet",
    "refinenet50": "RefineNet-50",
    "refinenet101": "RefineNet-101",
    "uss": "USS",
    "agt": "AGT",
    "max-curvature": "Maximum curvature",
    "line-tracking": "Line tracking",
    "coye": "Coye",
    "bcosfire": "B-COSFIRE",
    "scleranet": "ScleraNET",
    "sift": "SIFT",
    "surf": "SURF",
    "orb": "ORB",
    "dense-sift": "Dense SIFT",
}

# On Cross-Eyed, by condition and scheme.
RAJA_TABLES = {
    "visible": {"unprotected": PeriocularRow(0.0205, 0.9663), "ksh": PeriocularRow(0.0161, 0.9333)},
    "infrared": {"unprotected": PeriocularRow(0.0251, 0.9689), "ksh": PeriocularRow(0.0139, 0.9309)},
    "across spectra": {"unprotected": PeriocularRow(0.1018, 0.1780), "ksh": PeriocularRow(0.1332, 0.1107)},
}

# On SBVPI, by method: Tables 13.4 and 13.5.
ROT_SCLERA = {
    "unet": SegmentationRow(0.936, 0.930, 0.933, 0.037, 1.2),
    "refinenet50": SegmentationRow(0.959, 0.959, 0.959, 0.018, 0.6),
    "refinenet101": SegmentationRow(0.953, 0.951, 0.952, 0.021, 0.8),
    "segnet": SegmentationRow(0.949, 0.949, 0.949, 0.021, 0.15),
    "uss": SegmentationRow(0.729, 0.718, 0.723, 0.036, 0.34),
}
ROT_VESSELS = {
    "segnet": SegmentationRow(0.806, 0.675, 0.727, 0.120, 5.6),
    "agt": SegmentationRow(0.308, 0.372, 0.306, 0.120, 1.2),
    "max-curvature": SegmentationRow(0.240, 0.247, 0.232, 0.062, 32.5),
    "line-tracking": SegmentationRow(0.145, 0.314, 0.191, 0.066, 7.9),
    "coye": SegmentationRow(0.143, 0.376, 0.198, 0.078, 1.2),
    "bcosfire": SegmentationRow(0.351, 0.480, 0.393, 0.116, 13.9),
}

# On SBVPI, by vessel method and descriptor: Table 13.6.
ROT_RECOGNITION = {
    "segnet": {
        "scleranet": RecognitionRow(0.181, 0.459, 0.145, 0.933),
        "sift": RecognitionRow(0.184, 0.452, 0.176, 0.903),
        "surf": RecognitionRow(0.023, 0.126, 0.286, 0.782),
        "orb": RecognitionRow(0.017, 0.080, 0.351, 0.704),
        "dense-sift": RecognitionRow(0.326, 0.507, 0.221, 0.865),
    },
    "max-curvature": {
        "scleranet": RecognitionRow(0.002, 0.023, 0.425, 0.596),
        "sift": RecognitionRow(0.000, 0.000, 0.500, 0.500),
        "surf": RecognitionRow(0.017, 0.031, 0.488, 0.535),
        "orb": RecognitionRow(0.000, 0.005, 0.504, 0.497),
        "dense-sift": RecognitionRow(0.063, 0.184, 0.371, 0.683),
    },
    "line-tracking": {
        "scleranet": RecognitionRow(0.112, 0.311, 0.196, 0.888),
        "sift": RecognitionRow(0.000, 0.014, 0.500, 0.500),
        "surf": RecognitionRow(0.000, 0.021, 0.492, 0.509),
        "orb": RecognitionRow(0.000, 0.021, 0.502, 0.499),
        "dense-sift": RecognitionRow(0.047, 0.153, 0.362, 0.701),
    },
    "coye": {
        "scleranet": RecognitionRow(0.067, 0.215, 0.267, 0.812),
        "sift": RecognitionRow(0.000, 0.036, 0.496, 0.507),
        "surf": RecognitionRow(0.000, 0.000, 0.500, 0.497),
        "orb": RecognitionRow(0.002, 0.023, 0.451, 0.568),
        "dense-sift": RecognitionRow(0.091, 0.234, 0.300, 0.772),
    },
    "bcosfire": {
        "scleranet": RecognitionRow(0.042, 0.140, 0.337, 0.723),
        "sift": RecognitionRow(0.000, 0.012, 0.488, 0.522),
        "surf": RecognitionRow(0.000, 0.000, 0.494, 0.513),
        "orb": RecognitionRow(0.000, 0.008, 0.467, 0.539),
        "dense-sift": RecognitionRow(0.110, 0.242, 0.325, 0.748),
    },
}
