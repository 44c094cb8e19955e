"""The papers' protocols for any set of systems, giving figures. `sclera_keras.benchmark` is the way in."""
