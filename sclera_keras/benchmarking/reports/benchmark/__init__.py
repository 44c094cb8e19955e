"""A benchmark's findings as files: Markdown, JSON, LaTeX, CSV, curves, and one HTML page."""

from sclera_keras.benchmarking.reports.benchmark.report import Report

__all__ = ["Report"]
