"""Training. A network learns in `phases.Phase`s, and `loop.train_phase` runs each of them.

A phase draws examples from `pools` of `material`. Its objective, from `objectives`, augments and scores them.

`fit_preset.train_preset` trains a whole preset, with any number of phases for each stage. `fit.train` trains one stage
on a user's photographs: its `recipes.Recipe` describes a single phase, whose material is `inputs.Photographs`.
"""
