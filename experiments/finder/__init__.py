"""The eye finder's material and recipe: `python -m experiments.finder.train`."""
