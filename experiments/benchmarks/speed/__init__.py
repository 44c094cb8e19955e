"""Time and memory, with a real close-up. Each ratio is of two timings in one run."""
