"""Training one stage of a preset on a user's photographs. `fit.train` is the way in."""
