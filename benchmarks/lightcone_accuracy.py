"""Print the scores on mock surveys that docs/group_model.rst quotes.

    python benchmarks/lightcone_accuracy.py FOLDER [--tuning]

FOLDER holds ``galaxies.parquet`` and ``hosts.parquet``, made from the ECO mock catalogues of
V. Calderon and the RESOLVE and ECO teams. They are not ours to distribute. The constants were
chosen on the first two of their four boxes (``--tuning``), and the other two give the scores.
"""

import sys
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from astropy.coordinates import SkyCoord
from astropy.cosmology import Planck15
from astropy.table import Table
from scipy.spatial import KDTree

import astro_roger as roger
from astro_roger import GroupFlag

CENTRE = ["id", "ra", "dec", "z"]
POSITION = ["ra", "dec", "z"]
FIRST_HELD_OUT_CONE = 30
#: The brightest three galaxies in ten.
SPARSE_MAGNITUDE = -19.5


def read_cones(folder, *, tuning=False):
    """For each cone, its galaxies and its hosts above log M200 = 12.5."""
    galaxies, hosts = (
        pd.read_parquet(Path(folder) / f"{n}.parquet") for n in ("galaxies", "hosts")
    )
    hosts["logm"] = np.log10(hosts["m200"] * Planck15.h)
    hosts["clear"] = (hosts["to_border"] > 2) & (hosts["to_limit"] > 3)
    hosts = hosts[hosts["logm"] > 12.5]
    return [
        (rows.reset_index(drop=True), hosts[hosts["cone"] == cone].reset_index(drop=True))
        for cone, rows in galaxies.groupby("cone")
        if (cone < FIRST_HELD_OUT_CONE) == tuning
    ]


def quietly(verb, *tables, **options):
    with warnings.catch_warnings(action="ignore", category=roger.RogerWarning):
        return verb(*tables, cosmology=Planck15, **options).to_pandas()


def measured_hosts(cones, *, sparse=False, given=()):
    """The true hosts, beside what their centres give, as ``found_sigma`` and so on."""
    parts = []
    for galaxies, hosts in cones:
        seen = galaxies[galaxies["abs_mag"] < SPARSE_MAGNITUDE] if sparse else galaxies
        found = quietly(roger.measure_groups, seen[POSITION], hosts[[*CENTRE, *given]])
        parts.append(
            hosts.join(found.add_prefix("found_")).assign(isolated=isolated(galaxies, hosts))
        )
    hosts = pd.concat(parts, ignore_index=True)
    return hosts.assign(found_logm=np.log10(hosts["found_m200"] * Planck15.h))


def in_space(galaxies):
    """True positions in Mpc."""
    sky = SkyCoord(galaxies["ra"].to_numpy(), galaxies["dec"].to_numpy(), unit="deg")
    return sky.cartesian.xyz.value.T * galaxies["true_distance"].to_numpy()[:, None]


def centres_in_space(galaxies, hosts):
    centrals = galaxies[galaxies["true_central"]].groupby("true_halo").first()
    return in_space(centrals.loc[hosts["id"]])


def isolated(galaxies, hosts):
    """The papers' test: no neighbour above a tenth of the mass within 5 R200, in space."""
    places, mass = centres_in_space(galaxies, hosts), hosts["m200"].to_numpy()
    near = KDTree(places).query_ball_point(places, 5 * hosts["r200"].to_numpy())
    return [np.sum(mass[others] > 0.1 * own) == 1 for others, own in zip(near, mass, strict=True)]


def flagged(hosts, flag):
    return (hosts["found_group_flags"] & flag.value > 0).mean()


def half_range(values):
    return (values.quantile(0.84) - values.quantile(0.16)) / 2


def host_scores(hosts):
    """Clusters are the true hosts above 13.5. Those that are clear of the edges give the errors."""
    clusters, clear = hosts[hosts["logm"] >= 13.5], hosts[hosts["clear"]]
    scored = clusters[clusters["clear"]]
    at_limit = clusters[(clusters["to_border"] > 2) & (clusters["to_limit"] < 1.5)]
    at_border = clusters[(clusters["to_border"] < 1) & (clusters["to_limit"] > 3)]
    ratio = scored["found_sigma"] / scored["sigma"]
    miss = (scored["found_sigma"] - scored["sigma"]).abs()
    called_crowded = scored["found_group_flags"] & GroupFlag.NOT_ISOLATED.value > 0
    return {
        "Phantom share": (clear["logm"][clear["found_logm"] >= 13.5] < 13.2).mean(),
        "Heavy hosts found": (clear["found_logm"][clear["logm"] >= 13.7] >= 13.5).mean(),
        "M200 over the truth": (scored["found_m200"] / scored["m200"]).median(),
        "Scatter in log M200": half_range(scored["found_logm"] - scored["logm"]),
        "m200_err covers": (
            (scored["found_m200"] - scored["m200"]).abs() < scored["found_m200_err"]
        ).mean(),
        "Sigma over the truth": ratio.median(),
        "Scatter in ln sigma": half_range(np.log(ratio)),
        "sigma_err covers": (miss < scored["found_sigma_err"]).mean(),
        "M200 over the truth at a limit": (at_limit["found_m200"] / at_limit["m200"]).median(),
        "AT_EDGE at a limit": flagged(at_limit, GroupFlag.AT_EDGE),
        "AT_EDGE at the border": flagged(at_border, GroupFlag.AT_EDGE),
        "AT_EDGE when clear": flagged(scored[scored["to_border"] > 3], GroupFlag.AT_EDGE),
        "NOT_ISOLATED, of those that are not": called_crowded[~scored["isolated"]].mean(),
        "NOT_ISOLATED, of those that are": called_crowded[scored["isolated"]].mean(),
        "Truly not isolated, of the flagged": 1 - scored["isolated"][called_crowded].mean(),
    }


def scores_from_ids(cones):
    """From a group finder's ids alone. The haloes' masses are at 200 times the mean density."""
    phantom, reached = [], []
    for galaxies, _ in cones:
        result = quietly(roger.classify, galaxies[POSITION].assign(group_id=galaxies["fof_id"]))
        classified = result["p_cl"].notna()
        heaviest_halo = galaxies.groupby("fof_id")["true_logm200m"].max()
        phantom.append(heaviest_halo[result["host_id"][classified]] < 13.3)
        reached.append(classified[galaxies["true_logm200m"] > 14])
    return {
        "From ids, galaxies of phantoms": pd.concat(phantom).mean(),
        "From ids, members reached": pd.concat(reached).mean(),
    }


def inside_r200(cones, *, extrapolate=False):
    """Inside R200 on the sky: the mean of p_cl + p_rin, less the share that is inside in space."""
    gaps = []
    for galaxies, hosts in cones:
        result = quietly(roger.classify, galaxies[POSITION], hosts[CENTRE], extrapolate=extrapolate)
        lighter = result["host_logm200"] < 13.5
        rows = result[(result["r_norm"] < 1) & result["p_cl"].notna() & (lighter == extrapolate)]
        host = hosts.set_index("id", drop=False).loc[rows["host_id"]]
        apart = in_space(galaxies.loc[rows.index]) - centres_in_space(galaxies, host)
        inside = np.linalg.norm(apart, axis=1) < host["r200"].to_numpy()
        gaps.append((rows["p_cl"] + rows["p_rin"] - inside)[host["clear"].to_numpy()])
    return pd.concat(gaps).mean()


def main(folder, *flags):
    cones = read_cones(folder, tuning="--tuning" in flags)
    every, sparse = (host_scores(measured_hosts(cones, sparse=s)) for s in (False, True))
    rows = [(name, f"{every[name]:.3f}", f"{sparse[name]:.3f}") for name in every]
    with_mass = measured_hosts(cones, given=["m200"])
    others = {
        **scores_from_ids(cones),
        "Inside R200, predicted less true": inside_r200(cones),
        "The same, extrapolated to light hosts": inside_r200(cones, extrapolate=True),
        "SIGMA_MISMATCH with the true M200": flagged(with_mass, GroupFlag.SIGMA_MISMATCH),
    }
    rows += [(name, f"{score:.3f}", "") for name, score in others.items()]
    Table(rows=rows, names=["Score", "All galaxies", "Sparse"]).write(
        sys.stdout, format="ascii.rst"
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
