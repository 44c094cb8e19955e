"""What is compared with what. `evaluate` and `benchmark` share every protocol."""
