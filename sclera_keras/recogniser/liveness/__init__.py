"""The gaze challenge: its paths, and whether an eye followed one."""
