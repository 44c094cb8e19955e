"""A preset on a folder of real close-ups: as they are, under marks, and from worse cameras."""
