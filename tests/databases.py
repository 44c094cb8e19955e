"""Fixtures: a PostgreSQL server of the tests' own, and a place for a gallery in either kind of database."""

from itertools import count

import pytest


@pytest.fixture(scope="session")
def postgres():
    from experiments import postgres_server

    if not postgres_server.programs():
        pytest.skip("PostgreSQL is not installed")
    with postgres_server.running() as server:
        yield server


@pytest.fixture(params=["sqlite", "postgres"])
def new_location(request, tmp_path):
    """Gives a file or a URL that has no gallery yet."""
    if request.param == "postgres":
        return request.getfixturevalue("postgres").new_database
    return (str(tmp_path / f"eyes{number}.db") for number in count()).__next__
