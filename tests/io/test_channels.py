import cv2
import numpy as np
import pytest

from sclera_keras.io.channels import seems_bgr


@pytest.mark.parametrize("subject", range(8))
def test_swapped_channels_are_told_from_true_ones(shoot, subject):
    image = shoot(subject, size=(200, 120)).image
    grey = cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)
    assert seems_bgr(cv2.cvtColor(image, cv2.COLOR_RGB2BGR))
    assert seems_bgr(cv2.cvtColor(image, cv2.COLOR_RGB2BGRA))
    for true in (image, grey, grey[..., None], np.dstack(3 * [grey]), np.zeros((1, 1, 3), np.uint8)):
        assert not seems_bgr(true)
