"""Print the accuracy tables of docs/group_model.rst. Needs the ``published`` extra."""

import sys
import warnings

import astropy.units as u
import numpy as np
import yardstick
from astropy.coordinates import SkyCoord
from astropy.table import Table, vstack

import astro_roger as roger

CENTRE = ("id", "ra", "dec", "z")
RANDOM = np.random.default_rng(0)


def moved(table, angle):
    """The table with each position moved by ``angle`` radians, in a random direction."""
    bearing = RANDOM.uniform(0, 360, len(table)) * u.deg
    position = SkyCoord(table["ra"], table["dec"]).directional_offset_by(bearing, angle * u.rad)
    table = table.copy()
    table["ra"], table["dec"] = position.ra, position.dec
    return table


def distances(groups):
    return yardstick.COSMOLOGY.angular_diameter_distance(groups["z"].data).value


def with_neighbour(galaxies, groups, sigmas):
    """Add a group with half the galaxies, ``sigmas`` behind each one."""
    second = galaxies[galaxies["true_host"] > 0][::2]
    host = second["true_host"].data - 1
    second["z"] += sigmas * (groups["sigma"].data * (1 + groups["z"].data))[host] / yardstick.C_KMS
    return vstack([galaxies, moved(second, 0.05 / distances(groups)[host])])


def with_dense_field(galaxies, groups):
    """Add 0.01 galaxies per cubic Mpc, like the SDSS main sample, to 3.4 Mpc and 6,000 km/s."""
    host = np.repeat(np.arange(len(groups)), 60)
    field = moved(groups[host], 3.4 * np.sqrt(RANDOM.random(len(host))) / distances(groups)[host])
    field["z"] += RANDOM.uniform(-0.02, 0.02, len(host))
    return vstack([galaxies["ra", "dec", "z"], field["ra", "dec", "z"]])


def cases(rows):
    for per_group in (20, 45, 90, 400):
        galaxies, groups = yardstick.sky(2000, per_group, field=200_000, seed=per_group, rows=rows)
        yield f"{per_group} galaxies a group", galaxies, groups, CENTRE
    galaxies, groups = yardstick.sky(2000, 90, field=200_000, seed=1, rows=rows)
    yield "90, R200 given", galaxies, groups, (*CENTRE, "r200")
    off_centre = moved(groups, 0.1 * groups["r200"].data / distances(groups))
    yield "90, centre off by 0.1 R200", galaxies, off_centre, CENTRE
    for sigmas in (6, 4, 3):
        yield (
            f"90, second group {sigmas} sigma behind",
            with_neighbour(galaxies, groups, sigmas),
            groups,
            CENTRE,
        )
    galaxies, groups = yardstick.sky(2000, 30, seed=2, rows=rows[rows["host_logm200"] < 13.7])
    galaxies = with_dense_field(galaxies, groups)
    yield "30, light hosts in a dense field", galaxies, groups, CENTRE
    yield "The same, R200 given", galaxies, groups, (*CENTRE, "r200")


def sigma_table(rows):
    lines = []
    for name, galaxies, groups, given in cases(rows):
        found = roger.measure_groups(galaxies, groups[given], cosmology=yardstick.COSMOLOGY)
        ratio = (found["sigma"] / groups["sigma"]).data
        covered = (abs(found["sigma"] - groups["sigma"]) < found["sigma_err"])[np.isfinite(ratio)]
        low, median, high = np.nanpercentile(ratio, [16, 50, 84])
        flagged = found["group_flags"] & roger.GroupFlag.NOT_ISOLATED.value > 0
        members, spread = f"{np.median(found['n_members']):.0f}", f"{low:.2f} to {high:.2f}"
        shares = (f"{which.mean():.0%}" for which in (covered, np.isnan(ratio), flagged))
        lines.append((name, members, f"{median:.3f}", spread, *shares))
    names = ["Case", "Members", "Median ratio", "68% range", "Covered", "No sigma", "Flagged"]
    return Table(rows=lines, names=names)


def calibration_table(rows):
    galaxies, groups = yardstick.sky(4000, 45, field=200_000, seed=3, rows=rows)
    lines = []
    for name, averaged in (("Averaged", True), ("Ignored", False)):
        result = roger.classify(
            galaxies, groups[CENTRE], cosmology=yardstick.COSMOLOGY, propagate_errors=averaged
        )
        inner = (result["r_norm"] < 2) & (result["v_norm"] < 2) & np.isfinite(result["p_cl"])
        result = result[inner & (result["true_host"] > 0)]
        probabilities = np.column_stack([result[column] for column in yardstick.PROBABILITIES])
        scores = yardstick.scores(probabilities, result["true_class"])
        lines.append((name, *(f"{score:.3f}" for score in scores.values())))
    return Table(rows=lines, names=["Errors", "Accuracy", "Log loss", "Calibration error"])


if __name__ == "__main__":
    warnings.simplefilter("ignore", roger.RogerWarning)
    for make in (sigma_table, calibration_table):
        make(yardstick.labelled_rows()).write(sys.stdout, format="ascii.rst")
        print()
