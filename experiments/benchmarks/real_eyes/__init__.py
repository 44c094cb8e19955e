"""Owners and strangers on every real eye at hand, under worse cameras, zoom and marks."""
