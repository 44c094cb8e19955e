"""Describing vessels, judging whether they can be used, and comparing them."""
