import warnings

import numpy as np
import pytest
from clustered_sky import CENTRE, clustered_sky

import astro_roger as roger


@pytest.fixture
def members(cluster, place):
    """Galaxies inside 0.7 R200 of the cluster, with its sigma, ``shift`` sigma behind it."""

    def gaussian(n, rng=0, shift=0):
        random = np.random.default_rng(rng)
        return place(cluster, random.uniform(0.02, 0.7, n), random.normal(shift, 1, n), rng + 100)

    return gaussian


@pytest.fixture
def centre(cluster):
    return {key: cluster[key] for key in CENTRE}


@pytest.fixture(scope="session")
def quietly():
    """Call a verb on a survey, whose poor groups and light hosts are bound to be warned of."""

    def call(verb, *tables, **options):
        with warnings.catch_warnings():
            for expected in (".*have no sigma, mass or radius", ".*only hosts are lighter"):
                warnings.filterwarnings("ignore", expected, roger.RogerWarning)
            return verb(*tables, **options)

    return call


@pytest.fixture(scope="session")
def web(quietly):
    """A clustered survey: its galaxies, its true groups, and those measured from their centres."""
    galaxies, truth = clustered_sky(400, side=40)
    return galaxies, truth, quietly(roger.measure_groups, galaxies, truth[CENTRE])
