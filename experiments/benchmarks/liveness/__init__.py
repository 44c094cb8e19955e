"""Measures the gaze challenge: living eyes, attacks, replays and speed."""
