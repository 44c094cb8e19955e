"""Scripts that train the shipped presets and measure the documented figures. Run as `python -m experiments.NAME`."""
