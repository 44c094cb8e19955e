"""Figures and results as tables, plots and pictures."""
