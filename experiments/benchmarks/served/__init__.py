"""Enrolling and verifying with an export alone, and the threshold that its `compare` uses."""
