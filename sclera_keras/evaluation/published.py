"""The papers' own figures, to print beside ours."""

# Raja et al., Tables 3-5, on Cross-Eyed: the EER, and genuine matches at 0.01 % false matches, as fractions.
RAJA_TABLES = {
    "visible": {"unprotected": (0.0205, 0.9663), "ksh": (0.0161, 0.9333)},
    "infrared": {"unprotected": (0.0251, 0.9689), "ksh": (0.0139, 0.9309)},
    "across spectra": {"unprotected": (0.1018, 0.1780), "ksh": (0.1332, 0.1107)},
}

# Rot et al., on SBVPI. Tables 13.4 and 13.5: precision, recall, F1, its spread, and seconds an image.
ROT_SCLERA = {
    "unet": (0.936, 0.930, 0.933, 0.037, 1.2),
    "refinenet50": (0.959, 0.959, 0.959, 0.018, 0.6),
    "refinenet101": (0.953, 0.951, 0.952, 0.021, 0.8),
    "segnet": (0.949, 0.949, 0.949, 0.021, 0.15),
    "uss": (0.729, 0.718, 0.723, 0.036, 0.34),
}
ROT_VESSELS = {
    "segnet": (0.806, 0.675, 0.727, 0.120, 5.6),
    "agt": (0.308, 0.372, 0.306, 0.120, 1.2),
    "max-curvature": (0.240, 0.247, 0.232, 0.062, 32.5),
    "line-tracking": (0.145, 0.314, 0.191, 0.066, 7.9),
    "coye": (0.143, 0.376, 0.198, 0.078, 1.2),
    "bcosfire": (0.351, 0.480, 0.393, 0.116, 13.9),
}
# Table 13.6, by vessel method and descriptor: the verification rates at 0.1 % and 1 %, the EER and the AUC.
ROT_RECOGNITION = {
    "segnet": {
        "scleranet": (0.181, 0.459, 0.145, 0.933),
        "sift": (0.184, 0.452, 0.176, 0.903),
        "surf": (0.023, 0.126, 0.286, 0.782),
        "orb": (0.017, 0.080, 0.351, 0.704),
        "dense-sift": (0.326, 0.507, 0.221, 0.865),
    },
    "max-curvature": {
        "scleranet": (0.002, 0.023, 0.425, 0.596),
        "sift": (0.000, 0.000, 0.500, 0.500),
        "surf": (0.017, 0.031, 0.488, 0.535),
        "orb": (0.000, 0.005, 0.504, 0.497),
        "dense-sift": (0.063, 0.184, 0.371, 0.683),
    },
    "line-tracking": {
        "scleranet": (0.112, 0.311, 0.196, 0.888),
        "sift": (0.000, 0.014, 0.500, 0.500),
        "surf": (0.000, 0.021, 0.492, 0.509),
        "orb": (0.000, 0.021, 0.502, 0.499),
        "dense-sift": (0.047, 0.153, 0.362, 0.701),
    },
    "coye": {
        "scleranet": (0.067, 0.215, 0.267, 0.812),
        "sift": (0.000, 0.036, 0.496, 0.507),
        "surf": (0.000, 0.000, 0.500, 0.497),
        "orb": (0.002, 0.023, 0.451, 0.568),
        "dense-sift": (0.091, 0.234, 0.300, 0.772),
    },
    "bcosfire": {
        "scleranet": (0.042, 0.140, 0.337, 0.723),
        "sift": (0.000, 0.012, 0.488, 0.522),
        "surf": (0.000, 0.000, 0.494, 0.513),
        "orb": (0.000, 0.008, 0.467, 0.539),
        "dense-sift": (0.110, 0.242, 0.325, 0.748),
    },
}
