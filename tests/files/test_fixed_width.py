import numpy as np
import pytest
from astropy.table import MaskedColumn, Table

import astro_roger as roger

RULE = "-" * 80 + "\n"
DESCRIPTION = f"""Byte-by-byte Description of file: table*.dat
{RULE}   Bytes Format Units   Label     Explanations
{RULE}   1-  3  A3    ---     Name      Cluster name
   5-  7  I3    deg     DEd       Degrees of declination (B1950)
   9- 12  F4.2  h-1Mpc  R200      [0/3]?=-9. Virial radius, within which
                                   200 times the critical density (1)
  14- 18  F5.2  [Msun]  logM      Mass
  20- 22  I3    km/s  e_cz        ? Error
{RULE}Note (1): As measured.
{RULE}"""
README = f" FileName  Lrecl  Records\ntable1.dat   22    2  Clusters\n\n{DESCRIPTION}(End)\n"
ROWS = "007 -00 1.25 14.20  30\nA85 +12 -9.0 15.00\n"


@pytest.fixture
def cds(read_text, tmp_path):
    (tmp_path / "ReadMe").write_text(README)
    return lambda rows: read_text(rows, "table1.dat")


def test_cds_and_mrt(cds, read_text, values):
    expected = {"Name": ["007", "A85"], "DEd": [0, 12], "R200": [1.25, None]}
    expected |= {"logM": [14.2, 15.0], "e_cz": [30, None]}
    for table in cds(ROWS), read_text(f"Title: Clusters\n{DESCRIPTION}{ROWS}", "mrt.txt"):
        assert values(table) == expected
        assert np.signbit(table["DEd"][0])
        assert table["DEd"].meta == {"frame": "fk4", "equinox": "B1950"}
        assert [str(table[name].unit) for name in ("R200", "logM")] == ["h-1Mpc", "[Msun]"]
        assert table["R200"].description.startswith("Virial radius, within which 200 times")


def test_a_readme_elsewhere_or_about_other_files(cds, read_text, tmp_path):
    assert read_text("a b\n1 2\n", "mine.dat").colnames == ["a", "b"]
    (tmp_path / "ReadMe").rename(tmp_path / "about")
    assert len(read_text(ROWS, "table1.dat", readme=tmp_path / "about")) == 2
    with pytest.raises(ValueError, match="--readme"):
        read_text(ROWS, "table1.dat", format="cds")


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (ROWS[:23], "1 lines where its ReadMe counts 2"),
        (ROWS[:32], "line 2 is cut off"),
        (ROWS[:-3], "line 2 is cut off"),
        (ROWS.replace("14.20", "1 x20"), "row 1 has '1 x20' in column 'logM'"),
    ],
)
def test_a_bad_cds_table(cds, rows, message):
    with pytest.raises(ValueError, match=message):
        cds(rows)


IPAC = """\\EQUINOX = 'B1950'
\\ ra (deg)
\\ ___ right ascension
|   id|     ra|  r200|
| char| double|  real|
|     |    deg| Mpc/h|
| null|   null|   -99|
   007  150.25   1.25 
  null  151.50    -99 
"""  # noqa: W291


def test_ipac(read_text, values):
    table = read_text(IPAC, "irsa.txt")
    assert values(table) == {"id": ["007", None], "ra": [150.25, 151.5], "r200": [1.25, None]}
    assert str(table["r200"].unit) == "Mpc/h"
    assert (table["ra"].description, table["ra"].meta["frame"]) == ("right ascension", "fk4")
    for bad in IPAC[:-12], IPAC[:-4], IPAC.replace("  null  151", "  null151"):
        with pytest.raises(ValueError, match="line 9"):
            read_text(bad, "irsa.tbl")


@pytest.mark.parametrize("format", ["ipac", "mrt"])
def test_what_astropy_writes(format, values, tmp_path):
    table = Table({"name": ["a b", "c"], "n": MaskedColumn([1, 2], mask=[0, 1]), "x": [1.5, 2.5]})
    table.write(tmp_path / "table.txt", format=f"ascii.{format}")
    assert values(roger.read(tmp_path / "table.txt")) == values(table)


def test_a_description_in_remarks(read_text, values):
    remarks = "".join(f"# {line}\n" for line in DESCRIPTION.splitlines())
    table = read_text(f"{remarks}{ROWS}#A99 +10 1.00 14.00\n")
    assert values(table)["logM"] == [14.2, 15.0]
    pasted = read_text(f"{remarks}Name,DEd,R200,logM,e_cz\nA85,12,1.25,14.2,30\n")
    assert values(pasted)["logM"] == [14.2]


def test_what_astropy_would_take_for_a_value_or_a_column(read_text, values):
    description = DESCRIPTION.replace("[0/3]?=-9.", "*[0/3]?=-9.").replace("200 times", "0 if not")
    table = read_text(f"Title: Clusters\n{description}{ROWS}")
    assert table.colnames == ["Name", "DEd", "R200", "logM", "e_cz"]
    assert values(table)["R200"] == [1.25, None]


def test_dashes_under_the_names_mark_the_columns(read_text, values):
    text = "name    ra    z\n----- ----- ----\nNGC 1 150.5     \nM87   187.7 0.01\n"
    expected = {"name": ["NGC 1", "M87"], "ra": [150.5, 187.7], "z": [None, 0.01]}
    assert values(read_text(text)) == expected
