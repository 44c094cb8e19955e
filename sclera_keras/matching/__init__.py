"""Vessel features and the matchers that compare them, in NumPy."""
