"""Skies that defeat a simple match: deep and narrow, very near, very many groups, and tiny."""

import warnings

import numpy as np
import yardstick
from astropy.table import Table
from clustered_sky import clustered_sky
from timing import Figure, best_time

import astro_roger as roger


def box(n, degrees, z_range, rng):
    ra, dec = rng.uniform(0, degrees, (2, n))
    return Table(
        {"ra": ra, "dec": dec, "z": rng.uniform(*z_range, n)}, units={"ra": "deg", "dec": "deg"}
    )


def with_masses(groups, log_mass):
    groups["m200"] = 10**log_mass
    completed = roger.measure_groups(None, groups, cosmology=yardstick.COSMOLOGY)
    return completed["id", "ra", "dec", "z", "m200", "r200", "sigma"]


def timed(work, galaxies, groups, *, by_hand=True):
    ours = best_time(lambda: roger.classify(galaxies, groups, cosmology=yardstick.COSMOLOGY), 2)
    theirs = best_time(lambda: yardstick.by_hand(galaxies, groups), 1) if by_hand else None
    return Figure(work, ours, "by hand", theirs)


def figures(folder):
    rng = np.random.default_rng(0)
    yardstick.published_knn()
    groups = with_masses(box(1000, 3, (0.1, 1.5), rng), rng.uniform(13.7, 14.3, 1000))
    yield timed(
        "10^6 galaxies to z = 1.5 and 1,000 groups in 9 square degrees",
        box(10**6, 3, (0.01, 1.5), rng),
        groups,
    )

    near = with_masses(Table({"ra": [12.0], "dec": [12.0], "z": [0.006]}), np.array([14.6]))
    yield timed(
        "One cluster 20 degrees wide, 10^6 galaxies", box(10**6, 24, (0.001, 0.05), rng), near
    )

    galaxies, groups = roger.mock_survey(
        n_groups=10**6, per_group=10, z_range=(0.1, 1.5), cosmology=yardstick.COSMOLOGY
    )
    yield timed("10^6 groups, 10^7 galaxies", galaxies["ra", "dec", "z"], groups, by_hand=False)

    galaxies, groups = clustered_sky(10_000, z_range=(0.03, 0.1), side=100)
    centres = groups["id", "ra", "dec", "z"]
    with warnings.catch_warnings(action="ignore", category=roger.RogerWarning):
        ours = best_time(lambda: roger.classify(galaxies, centres), 2)
    yield Figure(f"A clustered survey, {len(galaxies):,} galaxies, {len(groups):,} centres", ours)

    galaxies, groups = yardstick.sky(1, 300)
    for sigma, given in (
        ("given", groups),
        ("measured", groups["id", "ra", "dec", "z", "m200", "r200"]),
    ):
        ours = best_time(
            lambda given=given: roger.classify(galaxies, given, cosmology=yardstick.COSMOLOGY), 200
        )
        theirs = best_time(lambda given=given: yardstick.by_hand(galaxies, given), 20)
        yield Figure(
            f"Each of many calls on one cluster of 300, sigma {sigma}", ours, "by hand", theirs
        )
