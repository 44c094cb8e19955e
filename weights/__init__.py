"""The shipped presets, one folder each."""
