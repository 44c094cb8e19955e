"""Installs `weights/` inside the package, which `setup.cfg` cannot say without listing every package by name."""

from setuptools import find_namespace_packages, setup

setup(
    packages=[
        *find_namespace_packages(include=["sclera_keras*"], exclude=["*.__pycache__"]),
        "sclera_keras.weights",
        *(f"sclera_keras.weights.{name}" for name in find_namespace_packages("weights", exclude=["__pycache__"])),
    ],
    package_dir={"sclera_keras": "sclera_keras", "sclera_keras.weights": "weights"},
)
