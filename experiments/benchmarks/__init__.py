"""Speed, accuracy and faults of the shipped product."""
