import bz2
import csv
import gzip
import lzma

import numpy as np
import pytest
from astropy import units as u
from astropy.table import MaskedColumn, Table
from hypothesis import given
from hypothesis import strategies as st

import astro_roger as roger

CLEAN = "id,ra,dec,z\n1,150.25,-2.5,0.051\n2,150.5,2.25,\n3,151.0,-0.125,0.07\n"
EXPECTED = {
    "id": [1, 2, 3],
    "ra": [150.25, 150.5, 151.0],
    "dec": [-2.5, 2.25, -0.125],
    "z": [0.051, None, 0.07],
}
WORDS = CLEAN.replace(",\n", ",NA\n").replace(",", " ")
SEMICOLONS = CLEAN.replace(",", ";").replace(".", ",")
VARIANTS = {
    "clean": CLEAN,
    "byte-order mark and remark": "\ufeff#Table1\n" + CLEAN,
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "no last newline": CLEAN.rstrip(),
    "decimal commas": SEMICOLONS,
    "tabs and decimal commas": SEMICOLONS.replace(";", "\t"),
    "spaces and decimal commas": WORDS.replace(".", ","),
    "quoted decimal commas": '"' + SEMICOLONS.replace(";", '","').replace("\n", '"\n"')[:-1],
    "bars": CLEAN.replace(",", " | "),
    "separator line": "sep=;\n" + SEMICOLONS,
    "title": "Galaxies, as of May\n\n" + CLEAN,
    "padded title": "Galaxies,,,\nRows,3,,\n,,,\n" + CLEAN,
    "empty rows": CLEAN.replace("\n2", "\n\n,,,\n  \n2") + ",,,\n\n",
    "stray spaces": CLEAN.replace(",", " , "),
    "spaces before quotes": CLEAN.replace("150.5", ' "150.5"'),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "trailing separators in rows": CLEAN.replace("\n", ",\n").replace("z,", "z"),
    "trailing separator in header": CLEAN.replace("z", "z,"),
    "null": CLEAN.replace(",\n", ",null\n"),
    "Fortran and typeset": CLEAN.replace("150.5", "1.505D+02").replace("-", "\u2212"),
    "plus signs": CLEAN.replace("2.25", "+2.25").replace("\n3", "\n+3"),
    "commented CSV header": "#" + CLEAN,
    "row commented out": CLEAN + "#4,150.0,1.0,0.1\n# the end\n",
    "units": CLEAN.replace("z\n", "z\n,deg,deg,\n"),
    "units in brackets": CLEAN.replace("z\n", "z\n(text),(deg),(degrees),(none)\n"),
    "dashes for units": CLEAN.replace("z\n", "z\n,-,-,-\n"),
    "Markdown": "|"
    + CLEAN.replace("z\n", "z\n---,---,---,---\n").replace(",", "|").replace("\n", "|\n|")[:-1],
    "tabs and spaces mixed": WORDS.replace("1 1", "1\t1")
    .replace("3 1", "3\t1")
    .replace("d r", "d\tr"),
    "words": WORDS,
    "aligned": "  " + WORDS.replace(" ", " \t ").replace("\n", " \n   "),
    "title of four words": "My four word title\n" + WORDS,
    "commented header": "# " + WORDS,
    "remarks round the header": "# My four word title\n# "
    + WORDS.replace("z\n", "z\n# positions are in degrees\n"),
    "a name per line": "# 1 id\n# 2 ra Position [deg]\n# 3 dec\n# 4 z\n" + WORDS.partition("\n")[2],
}


@pytest.mark.parametrize("text", VARIANTS.values(), ids=VARIANTS)
def test_a_file_as_people_save_it_gives_the_clean_result(text, read_text, values):
    assert values(read_text(text, "table.txt")) == EXPECTED


@pytest.mark.parametrize("text", [CLEAN, WORDS, SEMICOLONS])
def test_without_a_header_no_row_is_lost(text, read_text, values):
    table = values(read_text(text.partition("\n")[2]))
    assert table == {f"col{n}": column for n, column in enumerate(EXPECTED.values(), start=1)}


def test_a_first_row_of_words_is_not_the_header(read_text):
    assert read_text("id,m\nA,unknown\nB,1\nC,2\n")["m"].tolist() == ["unknown", "1", "2"]


def test_gzipped_text(read_text, values):
    assert values(read_text(gzip.compress(CLEAN.encode()), "table.csv.gz")) == EXPECTED


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["007", "12"], ["007", "12"]),
        (["1237671768542478711", ""], [1237671768542478711, None]),
        (["1237671768542478711", "nan"], [1237671768542478711, None]),
        (["1237671768542478711.0", "5.0"], [1237671768542478711, 5]),
        (["18446744073709551615", "1"], [2**64 - 1, 1]),
        (["123456789012345678901234", "1"], ["123456789012345678901234", "1"]),
        (["1E5", "12e3"], ["1E5", "12e3"]),
        (["5.1", "5.10"], ["5.1", "5.10"]),
        (["1_23", "12_3"], ["1_23", "12_3"]),
        (["0x10", "16"], ["0x10", "16"]),
        (["#1", "A2"], ["#1", "A2"]),
        (["A1", "NA"], ["A1", None]),
        (["451.0", "452.0"], [451.0, 452.0]),
    ],
)
def test_ids_keep_every_digit(cells, expected, read_text):
    table = read_text("id,ra,dec\n" + "".join(f"{cell},1.5,2.5\n" for cell in cells))
    assert table["id"].tolist() == expected


def test_a_declination_of_minus_zero_keeps_its_sign(read_text):
    assert read_text("d m s\n-00 30 00\n+12 15 01\n")["d"].tolist() == ["-00", "+12"]
    assert np.signbit(read_text("d m s\n-0 30 0\n0 15 1\n")["d"]).tolist() == [True, False]
    assert read_text("DE-,d,m\n-,0,30\n-,12,15\n")["DE-"].tolist() == ["-", "-"]


def test_sexagesimal_cells_stay_whole(read_text):
    for separator in ",;\t":
        text = "ra,dec,z\n12 30 45.1,-00 23 28,0.1\n12 31 45.1,+12 23 28,0.2\n"
        assert read_text(text.replace(",", separator))["dec"][0] == "-00 23 28"


def test_quoted_cells_may_hold_anything(read_text):
    table = read_text('name,ra,note\n"a, ""b""",1.5,"two\n\n# lines"\n30" disc,2.5,é\n')
    assert table["name"].tolist() == ['a, "b"', '30" disc']
    assert table["note"].tolist() == ["two\n\n# lines", "é"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN + "4,150.1\n", "line 5 has 2 cells"),
        (CLEAN + "4,150.1,2,0.1,9\n", "line 5 has 5 cells"),
        (CLEAN.replace("1,150.25,", "1,"), "line 2 has 3 cells"),
        ("# remark\n" + WORDS.replace(" NA", ""), "line 4 has 3 cells"),
        ("id,ra,dec,z\n1,150.25,-2.5\n", "line 2 has 3 cells"),
        ("1,150.25,-2.5\n" + CLEAN.partition("\n")[2], "line 1 has 3 cells where the table has 4"),
        (CLEAN + CLEAN.partition("\n")[2] * 100 + "4,15", "line 305 has 2 cells"),
        (CLEAN.replace("0.051", '"0.051'), "line 2 opens a quote"),
        (CLEAN.replace("\n1", '\n"1'), "line 2 opens a quote"),
        (CLEAN.replace("dec", "ra"), "two columns are named 'ra'"),
        ("ra;cz\n150,25;15.056\n", "15.056 in column 'cz' is ambiguous"),
        ("", "empty"),
        ("\n \n", "no table"),
        ("<!DOCTYPE html><html>Not found</html>", "web page"),
        ("PK\x03\x04", "damaged or cut off"),
        (b"\xd0\xcf\x11\xe0", "old or encrypted Excel"),
        (gzip.compress(CLEAN.encode())[:-12], "cut off"),
    ],
)
def test_a_bad_file_is_an_error_that_names_the_cause(text, message, read_text):
    with pytest.raises(ValueError, match=f"Cannot read .*table.csv: .*{message}"):
        read_text(text)


@pytest.mark.parametrize("encoding", ["latin-1", "utf-16"])
def test_another_encoding_is_an_option_that_the_error_names(encoding, read_text):
    content = "name,ra\nBoötes,218.0\n".encode(encoding)
    with pytest.raises(ValueError, match="--encoding"):
        read_text(content)
    assert read_text(content, encoding=encoding)["name"][0] == "Boötes"


@pytest.mark.parametrize("separator", ["\t", ";", "|"])
def test_a_vizier_export(separator, read_text):
    remarks = (
        "#\n#   VizieR Astronomical Server\n\n#RESOURCE=yCat_1\n#Coosys\tB1950:\teq_FK4 B1950\n"
        "#Column\tRA\t(A8)\tRight ascension\t[ucd=pos.eq.ra;meta.main]\n"
        "#Column\tlogM\t(F5.2)\t? Mass\t[ucd=phys.mass]\n"
    )
    body = 'RA,z,logM\n"h:m:s", ,[Msun]\n--------,-----,-----\n'
    body += "12 30 45,0.051,     \n01 02 03,0.02,14.20\n"
    table = read_text(remarks + body.replace(",", separator) + "\n#END#\n", "asu.tsv")
    assert table["logM"].tolist() == [None, 14.2]
    assert (str(table["logM"].unit), str(table["RA"].unit)) == ("[Msun]", "h:m:s")
    assert table["RA"].description == "Right ascension"
    assert table["RA"].meta == {"ucd": "pos.eq.ra;meta.main", "frame": "fk4", "equinox": "B1950"}


def test_text_to_text_keeps_every_cell(read_text, with_results, tmp_path):
    text = 'id,x,y,flag,note\n007,0.10,1.00000000000000000001,TRUE,NA\n8,1E5,null,false,"a,b"\n'
    roger.write(with_results(read_text(text)), tmp_path / "out.csv")
    written = list(csv.reader((tmp_path / "out.csv").read_text().splitlines()))
    assert [row[:5] for row in written] == list(csv.reader(text.splitlines()))


def test_an_edited_column_is_not_written_from_its_old_cells(read_text, values, tmp_path):
    table = read_text(CLEAN)
    table["ra"][0] = 1.0
    table.reverse()
    roger.write(table, tmp_path / "out.csv")
    assert values(Table.read(tmp_path / "out.csv")) == values(table)


def test_a_sidecar_is_written_only_when_needed_and_used_only_while_true(tmp_path):
    path, sidecar = tmp_path / "groups.csv", tmp_path / "groups.csv.roger.json"
    roger.write(Table({"id": [1], "r200": [1500.0] * u.kpc}), path)
    assert roger.read(path)["r200"].unit == u.kpc
    path.write_text("id,r200\n1,1.5\n")
    with pytest.warns(roger.RogerWarning, match="has changed"):
        assert roger.read(path)["r200"].unit is None
    roger.write(Table({"name": ["A85"], "r200": [1.5]}), path, overwrite=True)
    assert not sidecar.exists()


@given(
    rows=st.lists(st.tuples(*[st.floats(-360, 360)] * 3), min_size=2, max_size=6),
    separator=st.sampled_from([",", ";", "\t", " ", " , ", "|"]),
    title=st.sampled_from(["", "Galaxies\n", "# A remark, of sorts\n", "Two words\n\n"]),
    decimal_commas=st.booleans(),
)
def test_any_numbers_in_any_dialect(rows, separator, title, decimal_commas, tmp_path_factory):
    mark = "," if decimal_commas and "," not in separator else "."
    lines = [["ra", "dec", "z"], *([repr(x).replace(".", mark) for x in row] for row in rows)]
    path = tmp_path_factory.getbasetemp() / "dialect.txt"
    path.write_text(title + "".join(separator.join(line) + "\n" for line in lines))
    assert list(roger.read(path).iterrows("ra", "dec", "z")) == rows


def test_a_first_row_with_no_numbers_is_not_taken_for_units(tmp_path):
    (path := tmp_path / "t.csv").write_text("name,type,ra,dec\nA,S,,\nB,E,1.5,2.5\nC,E,1.5,2.5\n")
    table = roger.read(path)
    assert table["name"].tolist() == ["A", "B", "C"]
    assert table["name"].unit is None


def test_a_header_may_name_most_columns_by_number(tmp_path):
    (path := tmp_path / "t.csv").write_text("ra,dec,3.6,4.5,24\n" + "10.5,2.5,1,2,3\n" * 2)
    table = roger.read(path)
    assert (table.colnames, len(table)) == (["ra", "dec", "3.6", "4.5", "24"], 2)


@pytest.mark.parametrize("gap", ["--", "---", "-", "NA"])
@pytest.mark.parametrize("separator", [",", ";", "\t", " "])
def test_a_first_row_of_gaps_is_a_row(gap, separator, read_text):
    table = read_text(f"ra,dec,z\n{gap},{gap},{gap}\n1.5,2.5,0.1\n".replace(",", separator))
    assert table["ra"].tolist() == [None, 1.5]


@pytest.mark.parametrize(
    "remarks",
    ["# RA and DEC\n", "# 1 our own\n# 2 older\n", "# dec double deg\n", "# a b c\n" + "# x\n" * 9],
)
def test_a_remark_is_not_the_header(remarks, read_text):
    assert read_text(remarks + "1.5 2.5 1\n").colnames == ["col1", "col2", "col3"]


def test_a_commented_header_of_the_wrong_length_is_not_passed_over_in_silence(read_text):
    with pytest.warns(roger.RogerWarning, match="Line 1 seems to name 4 columns"):
        assert len(read_text("# RA DEC spec z\n1.5 2.5 0.1\n").columns) == 3


def test_a_header_that_is_a_name_short_is_not_shifted(read_text):
    with pytest.raises(ValueError, match="line 1 has 3 cells"):
        read_text("id ra dec\n1 1.5 2.5 0.1\n2 1.5 2.5 0.1\n")


@pytest.mark.parametrize(("suffix", "library"), [("gz", gzip), ("bz2", bz2), ("xz", lzma)])
@pytest.mark.parametrize("format", ["csv", "fits", "vot"])
def test_compressed_files(format, suffix, library, read_text, values, tmp_path):
    roger.write(read_text(CLEAN), path := tmp_path / f"t.{format}.{suffix}")
    assert values(roger.read(path)) == EXPECTED
    assert values(read_text(library.decompress(path.read_bytes()))) == EXPECTED


def test_our_lines_are_those_that_astropy_writes(tmp_path):
    table = Table({"name": ['a, "b"', "c d", "e"], "x": [0.1234567890123456, -150.0, 1e-30]})
    table["n"] = MaskedColumn([1237652943176138868, 2, 3], mask=[False, True, False])
    for suffix in "csv", "ecsv":
        table.write(theirs := tmp_path / f"theirs.{suffix}")
        roger.write(table, ours := tmp_path / f"ours.{suffix}")
        assert ours.read_text() == theirs.read_text()


def test_the_first_row_below_a_commented_header_is_never_a_title(read_text):
    rows = "B,1.5,2.5\nC,1.5,2.5\n"
    assert read_text(f"# id,ra,dec\nA,1.5,2.5,\n{rows}")["id"].tolist() == ["A", "B", "C"]
    with pytest.raises(ValueError, match="line 2 has 2 cells"):
        read_text(f"# id,ra,dec\nA,1.5\n{rows}")


@pytest.mark.parametrize("error", ["#N/A", "#DIV/0!", "#VALUE!"])
def test_a_row_that_starts_with_a_spreadsheets_error_is_no_remark(error, read_text, values):
    rows = f"{error},1.5\n0.1,2.5\n{error},3.5\n0.2,4.5\n"
    assert values(read_text(f"z,ra\n{rows}")) == {
        "z": [None, 0.1, None, 0.2],
        "ra": [1.5, 2.5, 3.5, 4.5],
    }


def test_a_blank_first_cell_does_not_make_a_remark_of_the_second(read_text):
    table = read_text("id\tname\tra\n1\ta\t1.5\n\t#b\t2.5\n3\tc\t3.5\n#END\n")
    assert table["name"].tolist() == ["a", "#b", "c"]


def test_the_numbers_of_the_columns_are_not_their_units(read_text, values):
    table = read_text(CLEAN.replace("z\n", "z\n(1),(2),(3),(4)\n"))
    assert (values(table), table["z"].unit) == (EXPECTED, None)


@pytest.mark.parametrize("suffix", ["csv", "txt", "ecsv"])
@pytest.mark.parametrize(
    "cells", [["3,4", "5,6"], ["m", "1", "2", "3"], ["a;b;c"] * 3, ["a\u00a0b", "#c", "'d", "e'"]]
)
def test_text_that_looks_like_something_else_comes_back(suffix, cells, values, tmp_path):
    table = Table({"one": cells, "other": cells})
    roger.write(table, path := tmp_path / f"t.{suffix}")
    assert values(roger.read(path)) == values(table)


@pytest.mark.parametrize("suffix", ["csv", "ecsv"])
def test_a_carriage_return_in_a_cell_is_refused(suffix, tmp_path):
    with pytest.raises(ValueError, match="cannot hold a carriage return"):
        roger.write(Table({"note": ["a\rb"]}), tmp_path / f"t.{suffix}")
