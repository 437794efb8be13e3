"""Reading and writing each format, and streaming, against astropy's own readers and writers."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
from astropy.table import Table
from timing import Figure, best_time, python

import astro_roger as roger
from astro_roger._files.stream import open_catalogue, write_augmented

# Rows in the large table of each format, and what astropy needs to keep its masks and meta.
FORMATS = {
    "fits": (10**6, {}),
    "parquet": (10**6, {}),
    "h5": (10**6, {"path": "data", "serialize_meta": True}),
    "csv": (10**5, {}),
    "ecsv": (10**5, {}),
    "vot": (5 * 10**4, {"format": "votable"}),
}
STREAMED_ROWS = 10**7


def galaxies(rows):
    rng = np.random.default_rng(0)
    table = Table({"id": 1237652943176138868 + np.arange(rows)})
    for name in ("ra", "dec", "z", "z_err", "logmstar"):
        table[name] = rng.random(rows)
    table["kind"] = np.array(["E", "S0", "Sbc"])[rng.integers(3, size=rows)]
    return table


def results(rows):
    """Columns of the types that `classify` adds."""
    names = ("host_logm200", "r_norm", "v_norm", "p_cl", "p_bs", "p_rin", "p_in", "p_itl")
    table = Table(dict.fromkeys(names, np.linspace(0, 1, rows)))
    table["host_id"] = np.ma.array(np.arange(rows), mask=np.arange(rows) % 3 == 0)
    table["orbit_class"] = np.full(rows, "RIN")
    table["n_hosts"] = table["orbit_flags"] = np.zeros(rows, np.int16)
    return table


def whole_tables(folder):
    for suffix, (large, options) in FORMATS.items():
        for rows, repeats in (1000, 3), (large, 1):
            table, ours, theirs = galaxies(rows), folder / f"a.{suffix}", folder / f"b.{suffix}"
            time = partial(best_time, repeats=repeats)
            yield Figure(
                f"write {suffix}, {rows:,} rows",
                time(partial(roger.write, table, ours, overwrite=True)),
                "Table.write",
                time(partial(table.write, theirs, overwrite=True, **options)),
            )
            yield Figure(
                f"read {suffix}, {rows:,} rows",
                time(partial(roger.read, ours)),
                "Table.read",
                time(partial(Table.read, theirs)),
            )


def streaming(folder, suffix, rows):
    source, target = folder / f"large.{suffix}", folder / f"augmented.{suffix}"
    roger.write(galaxies(rows), source, overwrite=True)
    run = results(10**6)

    def ours():
        catalogue = open_catalogue(source)
        runs = (run[: len(chunk)] for chunk in catalogue.chunks(len(run), ["ra", "dec", "z"]))
        write_augmented(catalogue, target, runs, overwrite=True)

    def theirs():
        table = Table.read(source)
        table.add_columns(list(added.itercols()), copy=False)
        table.write(target, overwrite=True)

    added = results(rows)
    work = f"stream {suffix} to {suffix}, adding 12 columns, {rows:,} rows"
    figure = Figure(work, best_time(ours, 1), "Table.read and write", best_time(theirs, 1))
    source.unlink()
    target.unlink()
    return figure


def fits_to_fits(folder, rows):
    source, target = folder / "source.fits", folder / "target.fits"
    table = galaxies(rows)
    table.add_columns(list(results(rows).itercols()), copy=False)
    roger.write(table, source, overwrite=True)
    return Figure(
        f"read and write fits, {rows:,} rows of 19 columns",
        best_time(lambda: roger.write(roger.read(source), target, overwrite=True)),
        "Table.read and write",
        best_time(lambda: Table.read(source).write(target, overwrite=True)),
    )


def cold(folder, suffix):
    roger.write(galaxies(1000), path := folder / f"small.{suffix}", overwrite=True)
    ours = "import astro_roger as r, sys; p = sys.argv[1]; r.write(r.read(p), p, overwrite=True)"
    theirs = "from astropy.table import Table; import sys; p = sys.argv[1]; "
    theirs += "Table.read(p).write(p, overwrite=True)"
    return Figure(
        f"read and write {suffix}, 1,000 rows, in a fresh process",
        best_time(lambda: python("-c", ours, path)),
        "Table.read and write",
        best_time(lambda: python("-c", theirs, path)),
    )


def figures(folder: Path) -> Iterator[Figure]:
    yield from whole_tables(folder)
    yield fits_to_fits(folder, 10**6)
    yield streaming(folder, "fits", STREAMED_ROWS)
    yield streaming(folder, "parquet", STREAMED_ROWS // 5)
    yield cold(folder, "fits")
    yield cold(folder, "csv")
