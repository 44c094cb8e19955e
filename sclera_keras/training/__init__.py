"""Training. There are two ways in, and both run `loop.run` on a `trainer.Trainer`.

`fit.train` trains one stage on a user's photographs, under a `recipes.Recipe`. Its input is `examples`, `inputs`,
`loading` and `augmentation`.

`fit_preset.train_preset` trains every stage, under a `phases.PresetRecipe`. Its input is `material` and `pools`, and
its `objectives` augment each batch inside the step.
"""
