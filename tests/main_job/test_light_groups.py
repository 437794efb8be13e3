"""Light groups as hosts, and as subgroups of a cluster."""

import dask.dataframe as dd
import numpy as np
import pytest
from astropy.cosmology import Planck18
from astropy.table import Table, vstack

import astro_roger as roger
from astro_roger import OrbitFlag

pytestmark = pytest.mark.filterwarnings("ignore:.*only hosts are lighter")


@pytest.fixture
def groups(cluster, place):
    """A cluster, a group that is falling into it, and far off a group and a dwarf's halo."""
    groups = place(cluster, [0, 2, 10, 20], 0)
    groups["id"] = [1, 2, 3, 4]
    groups["m200"] = 10 ** np.array([14.5, 13, 12.6, 12.4]) / Planck18.h
    return roger.measure_groups(None, groups)["id", "ra", "dec", "z", "sigma", "r200"]


@pytest.fixture
def galaxies(groups, place):
    """Three in each group."""
    galaxies = vstack([place(group, [0, 0.3, 0.6], [0, 0.5, -1]) for group in groups])
    galaxies["own"] = np.repeat(groups["id"], 3)
    return galaxies


def test_extrapolating_reaches_12_5_and_takes_nothing_from_a_cluster(galaxies, groups):
    with pytest.warns(roger.RogerWarning, match=r"3 of 12 rows.*12\.5.*surely above it\.$"):
        result = roger.classify(galaxies, groups, extrapolate=True)
    assert list(result["host_id"]) == [1] * 6 + [3] * 3 + [4] * 3
    assert list(np.isfinite(result["p_cl"])) == [True] * 9 + [False] * 3
    assert list(result["orbit_flags"] & OrbitFlag.MASS_EXTRAPOLATED > 0) == list(
        galaxies["own"] == 3
    )
    assert np.isfinite(roger.classify(galaxies, groups, extrapolate=12.0)["p_cl"]).all()


@pytest.mark.parametrize("pairs", [False, True])
@pytest.mark.parametrize("by_id", [False, True])
def test_galaxies_of_a_lighter_group_are_flagged(galaxies, groups, by_id, pairs):
    if by_id:
        galaxies["group_id"] = galaxies["own"]
    result = roger.classify(galaxies, groups, pairs=pairs)
    expected = (result["own"] == 2) & (result["host_id"] == 1)
    assert list(result["orbit_flags"] & OrbitFlag.IN_SUBGROUP > 0) == list(expected)
    assert expected.sum() == 3


@pytest.mark.parametrize("lazy", [False, True])
@pytest.mark.parametrize("known_by", ["its id", "its richness", "its galaxies"])
def test_a_single_galaxy_is_never_a_host(galaxies, groups, place, known_by, lazy):
    beyond = place(groups[2], 2, 0)
    beyond["own"] = 0
    galaxies = vstack([galaxies[:7], beyond])
    if known_by == "its id":
        galaxies["group_id"] = galaxies["own"]
    if known_by == "its richness":
        groups["Ngal"] = [100, 3, 1, 1]
        galaxies["dec"][6] += 0.02
    frame = galaxies.to_pandas()
    result = roger.classify(dd.from_pandas(frame, 3) if lazy else frame, groups, extrapolate=True)
    result = Table.from_pandas(result.compute()) if lazy else result
    assert list(result["orbit_flags"][6:]) == [OrbitFlag.OUTSIDE_WINDOW] * 2


def test_an_id_on_only_the_central_galaxy_does_not_make_a_single(galaxies, groups):
    galaxies["group_id"] = galaxies["own"] * np.tile([1, 0, 0], 4)
    assert np.isfinite(roger.classify(galaxies, groups, extrapolate=True)["p_cl"][6:9]).all()


def test_the_command_shows_and_writes_the_groups_that_it_used(command, tmp_path, probabilities):
    galaxies, groups = roger.mock_survey(n_groups=12, per_group=150, field=200)
    paths = {name: tmp_path / f"{name}.fits" for name in ("in", "centres", "used", "out", "again")}
    galaxies.write(paths["in"])
    groups["id", "ra", "dec", "z"].write(paths["centres"])
    job = ("classify", paths["in"], "--groups", paths["centres"], "-o", paths["out"])
    options = ("--sigma-from", "biweight", "--z-limits", "None", 0.14)
    status, out, _ = command(*job, "--groups-out", paths["used"], *options)
    used = roger.read(paths["used"])
    heaviest = used[used["m200"].argmax()]
    assert status == 0
    assert f"{heaviest['z']:.5f}" in out
    assert f"{heaviest['m200']:.2e}" in out
    assert "z to 0.14000 (given)" in out
    np.testing.assert_array_equal(used["sigma"], used["sigma_biweight"])

    command("classify", paths["in"], "--groups", paths["used"], "-o", paths["again"], *options)
    first, again = roger.read(paths["out"]), roger.read(paths["again"])
    np.testing.assert_allclose(probabilities(again), probabilities(first), atol=1e-6)
    assert list(again["orbit_flags"]) == list(first["orbit_flags"])

    for taken in ("in", "centres", "out"):
        status, _, err = command(*job, "--overwrite", "--groups-out", paths[taken])
        assert (status, "named twice" in err) == (1, True)
