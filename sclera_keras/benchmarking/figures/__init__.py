"""The numbers that a protocol's scores come to, and the papers' own."""
