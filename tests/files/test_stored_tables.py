"""Classified tables as version 0.1.0 wrote them (RG_FMT 1), from four made-up galaxies."""

from pathlib import Path

import numpy as np
import pytest
from astropy import units as u
from astropy.time import Time

import astro_roger as roger

STORED = Path(__file__).with_name("format-1")
RICH = ["fits", "vot", "ecsv", "parquet", "h5"]
GIVEN = {
    "id": [1237652943176138868, 2, 3, 4],
    "ra": [150.0, 150.1, 150.3, 170.0],
    "dec": [2.0, 2.1, 1.8, -0.5],
    "z": [0.05, 0.051, 0.0487654321012345, 0.2],
    "name": ['#1 a,"b"', "007", "=1+1", None],
    "note": ["'=quoted", "NA", "@x", "-01:15:19"],
    "size": np.float32([1.5, 0.1, 2, 3]).tolist(),
    "logm": [10, 11, 9.5, 10.25],
    "small": [-1, 0, None, 7],
    "count": [40000, 0, 1, 65535],
    "ok": [True, False, None, True],
}
ADDED = {
    "host_id": [7, 7, 7, None],
    "r_norm": [0.0, 0.3215563990112077, 0.8197612146880536, None],
    "p_cl": [0.9999488021584116, 0.5442827939987183, 0.3372041633308554, None],
    "orbit_class": ["CL", "CL", "CL", ""],
    "orbit_flags": [0, 0, 0, 2],
}
ARRAYS = {"flux": [[0, 1], [2, 3], [4, 5], [6, 7]], "near": [[7], [8, 9], [], [1]]}


@pytest.mark.parametrize("suffix", [*RICH, "csv", "csv.gz", "tsv", "txt", "tbl"])
def test_a_stored_table_opens_whole(suffix, values):
    table = roger.read(STORED / f"classified.{suffix}")
    arrays = ARRAYS if suffix in RICH else {}
    assert table.colnames == [*GIVEN, "when", *table.meta["RG_ADDED"].split(","), *arrays]
    expected = GIVEN | ADDED | arrays
    assert values(table[list(expected)]) == expected
    when = Time([2459000.123456789, 2459001.5, 2459002, 2459003], format="jd")
    assert all(table["when"] == when)
    if suffix != "vot":
        assert [table[name].dtype for name in ("size", "small", "count")] == ["f4", "i1", "u2"]
    assert [table[name].unit for name in ("ra", "logm")] == [u.deg, u.dex(u.Msun)]
    assert (str(table["size"].unit), table["ra"].description) == ("Mpc/h", "Position, ±1″")
    assert table["ra"].meta == {"ucd": "pos.eq.ra", "frame": "icrs"}
    assert table["z"].meta == {"origin": "made up"}
    assert table["p_cl"].meta == {"ucd": "stat.probability"}
    kept = {"SURVEY": "made up", "cuts": {"r": [14, 17.7]}, "comments": ["one", "two"]}
    kept |= {"RG_VERS": "0.1.0", "RG_FMT": "1", "RG_COSMO": "Planck18 (H0=67.66, Om0=0.30966)"}
    assert {key: table.meta[key] for key in kept} == kept


def test_a_stored_table_that_kept_the_spelling_of_its_cells(values):
    table = roger.read(STORED / "from-text.csv")
    expected = {"id": ["007", "008"], "ra": [150, 150.1], "note": [None, "=a b"], "host_id": [7, 7]}
    assert values(table[list(expected)]) == expected
    assert table.meta["RG_FMT"] == "1"
