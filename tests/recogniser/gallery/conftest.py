import pytest

from sclera_keras.recogniser.gallery import Gallery


class Clock:
    now = 1e9

    def __call__(self):
        return self.now


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture
def location(new_location):
    return Gallery.create(new_location()).path
