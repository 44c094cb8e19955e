"""Checks on a whole attempt, which run after it is read and before anything is decided or stored.

A check takes an `Attempt` that has a usable sample, and refuses it by raising `UnusablePhotograph` with a reason and
advice. It may return an attempt with fewer samples, which then takes its place. To add one, write a file here and put
its function in `CHECKS`.
"""

from collections.abc import Callable

from sclera_keras.recogniser.attempt import Attempt
from sclera_keras.recogniser.checks.living_eye import living_eye
from sclera_keras.recogniser.checks.one_person import one_person

CHECKS: list[Callable[[Attempt], Attempt | None]] = [living_eye, one_person]
