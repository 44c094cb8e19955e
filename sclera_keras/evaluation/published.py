"""The papers' own figures, to print beside ours."""

# Raja et al., Tables 3-5, on Cross-Eyed: the EER, and genuine matches at 0.01 % false matches, as fractions.
RAJA_TABLES = {
    "visible": {"unprotected": (0.0205, 0.9663), "ksh": (0.0161, 0.9333)},
    "infrared": {"unprotected": (0.0251, 0.9689), "ksh": (0.0139, 0.9309)},
    "across spectra": {"unprotected": (0.1018, 0.1780), "ksh": (0.1332, 0.1107)},
}
