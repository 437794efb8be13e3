"""`classify` and `measure_groups` against the job by hand, and as the sky grows."""

import yardstick
from astropy.table import Table
from timing import Figure, best_time, command_time, python

import astro_roger as roger

CENTRE = ("id", "ra", "dec", "z")
BARE_IMPORT = "import astropy.table, astropy.io.fits, astropy.cosmology, scipy.spatial"


def classify(galaxies, groups):
    return roger.classify(galaxies, groups, cosmology=yardstick.COSMOLOGY)


def against_the_job_by_hand(label, galaxies, groups):
    for sigma, given in (("given", groups), ("measured", groups[(*CENTRE, "m200", "r200")])):
        ours = best_time(lambda given=given: classify(galaxies, given))
        theirs = best_time(lambda given=given: yardstick.by_hand(galaxies, given), 1)
        yield Figure(f"classify, {label}, sigma {sigma}", ours, "by hand", theirs)
    # The job by hand needs a radius, so it is given more than we are.
    ours = best_time(lambda: classify(galaxies, groups[CENTRE]))
    yield Figure(f"classify, {label}, centres and redshifts only", ours, "by hand", theirs)


def saved(folder, galaxies, groups):
    galaxies.write(folder / "galaxies.fits", overwrite=True)
    groups.write(folder / "groups.fits", overwrite=True)
    return folder / "galaxies.fits", "--groups", folder / "groups.fits", "--overwrite"


def figures(folder):
    yardstick.published_knn()
    galaxies, groups = yardstick.sky(10, 100, seed=11)
    yield from against_the_job_by_hand("1,000 galaxies, 10 groups", galaxies, groups)
    files, output = saved(folder, galaxies, groups), ("-o", folder / "out.fits")
    bare = best_time(lambda: python("-c", BARE_IMPORT), 9)
    for name in ("classify", "groups"):
        cold = command_time(name, *files, *output, repeats=9)
        yield Figure(f"astro-roger {name}, 1,000 galaxies, cold", cold, "bare imports", bare)
    yield Figure("astro-roger --help", command_time("--help"))
    yield Figure(
        "astro-roger demo, with its report", command_time("demo", "-o", folder, "--overwrite")
    )

    galaxies, groups = yardstick.sky(10_000, 100, seed=12)
    yield from against_the_job_by_hand("10^6 galaxies, 10^4 groups", galaxies, groups)
    for name, work in {
        "phase_space, 10^6 galaxies": lambda: roger.phase_space(galaxies, groups),
        "measure_groups, 10^6 galaxies": lambda: roger.measure_groups(galaxies, groups[CENTRE]),
    }.items():
        yield Figure(name, best_time(work))
    measured = groups[(*CENTRE, "m200", "r200")]
    tenth = [
        best_time(lambda given=given: classify(galaxies, given)) for given in (groups, measured)
    ]

    galaxies, groups = yardstick.sky(100_000, 100, seed=13)
    whole = best_time(lambda: classify(galaxies, groups))
    yield Figure("classify, 10^7 galaxies, 10^5 groups, sigma given", whole, "a tenth", tenth[0])
    measuring = best_time(lambda: classify(galaxies, groups[(*CENTRE, "m200", "r200")]), 1)
    yield Figure(
        "classify, 10^7 galaxies, 10^5 groups, sigma measured", measuring, "a tenth", tenth[1]
    )
    files = saved(folder, galaxies, groups)
    copying = best_time(lambda: Table.read(files[0]).write(folder / "copy.fits", overwrite=True), 2)
    yield Figure(
        "astro-roger classify, FITS to FITS, 10^7 rows",
        command_time("classify", *files, *output, repeats=2),
        "Table.read and write, plus the call",
        copying + whole,
    )
