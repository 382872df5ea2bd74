"""The built-in sample volumes."""

import numpy as np

from volkit.datasets.samples.catalogue import sample


def test_marschner_lobb_has_its_published_values():
    signal = sample("marschner-lobb").read()
    np.testing.assert_allclose(signal[[0, 20, 40], 20, 20], [1, 0.6, 0.2], atol=1e-6)


def test_the_phantom_holds_air_tissue_and_bone():
    shares = np.histogram(sample("phantom", 64).read(), [0, 100, 900, 1100, 1600, 3000])[0] / 64**3
    assert shares[0] > shares[2] > shares[4] > 0.003
