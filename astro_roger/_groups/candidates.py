"""What the fit is given: the groups as listed, and the galaxies round each."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .._definitions import C_KMS, Bools, Floats, Ints
from . import halos
from .constants import APERTURE_MPC, CENTRAL_MPC, ID_ODDS
from .edges import Edges
from .estimators import Segments
from .matching import Windows
from .pile import Records, records
from .repeats import is_repeat

# A redshift less sure than this, in km/s, is no use for a dispersion.
_LARGEST_DV_ERROR = 1000.0
_RUN_ROWS = 25_000
# Few fields are smaller, and a tight pair in an empty sky is not the middle of a tiny one.
_SMALLEST_FIELD_MPC = 0.5


@dataclass(frozen=True)
class Listed:
    """Every group before the fit. ``z`` is NaN in those that are not fitted."""

    ra: Floats
    dec: Floats
    z: Floats
    distance: Floats
    hubble: Floats
    #: The error on ``z`` in km/s. It is infinite where ``z`` is only a first guess.
    z_error: Floats
    #: Whether the galaxies' ids are evidence on the group's members.
    has_ids: Bools
    relation: halos.Relation
    edges: Edges

    def r200(self, groups: Ints, sigma: Floats) -> Floats:
        """The R200 that the relation gives for ``sigma``."""
        hubble = self.hubble[groups]
        return halos.radius_holding(self.relation.mass(sigma, hubble), hubble)

    def id_odds(self, groups: Ints, own_group: Ints) -> Floats:
        """What the galaxies' ids do to their odds of being members of ``groups``."""
        odds = np.where(own_group == groups, np.float32(1), np.float32(1 / ID_ODDS))
        return np.where(self.has_ids[groups], odds, np.float32(1))


def candidate_records(
    windows: Windows,
    group_z: Floats,
    positions: tuple[Floats, Floats, Floats],
    z_err: Floats | None,
    own_group: Ints | None,
    first_row: int,
    *,
    only_own: bool,
) -> Iterator[Records]:
    """A record for each galaxy in each window. With ``only_own``, it must carry the group's id."""
    ra, dec, z = positions
    for pairs in windows.pairs(ra, dec, z):
        group, row = pairs.group, pairs.row
        own = np.full(len(row), -1) if own_group is None else own_group[row]
        dv_error = np.zeros(len(row))
        if z_err is not None:
            dv_error = np.nan_to_num(C_KMS * z_err[row] / (1 + group_z[group]))
        use = (dv_error <= _LARGEST_DV_ERROR) & (own == group if only_own else True)
        use = slice(None) if use.all() else use
        yield records(
            group[use],
            own_group=own[use].astype(np.int32),
            row=row[use] + first_row,
            ra=ra[row[use]],
            dec=dec[row[use]],
            dv=pairs.dv[use],
            angle=pairs.angle[use].astype(np.float32),
            dv_variance=(dv_error[use] ** 2).astype(np.float32),
        )


def in_runs(batch: Records) -> list[Records]:
    """A batch of whole groups as cache-sized runs of whole groups."""
    batch = batch.take(np.argsort(batch["group"], kind="stable"))
    group = np.ascontiguousarray(batch["group"])
    return np.split(batch, np.unique(group.searchsorted(group[::_RUN_ROWS]))[1:])


def tidied(run: Records, listed: Listed) -> Records:
    """The run without repeated spectra or galaxies past a limit, in order of group and ``dv``."""
    group = run["group"].astype(np.intp)
    local, dv = group - group[0], run["dv"].copy()
    east = ((run["ra"] - listed.ra[group] + 180) % 360 - 180) * np.cos(np.radians(run["dec"]))
    keep = ~is_repeat(local, east, run["dec"] - listed.dec[group], dv, run["dv_variance"])
    # Rounding must not cost the galaxy that marks the limit.
    keep &= (dv > listed.edges.low[group] - 1e-3) & (dv < listed.edges.high[group] + 1e-3)
    rows = np.flatnonzero(keep)
    # Equal velocities go by radius, so that no sum depends on the order of the table.
    return run.take(rows[Segments(local[rows], 0).order(dv[rows] + 1e-3 * run["angle"][rows])])


class Candidates:
    """The galaxies round some groups, in order of group and ``dv``."""

    def __init__(self, rows: Records, listed: Listed) -> None:
        self.rows, self.listed = rows, listed
        group = rows["group"].astype(np.intp)
        starts_a_group = np.diff(group, prepend=-1) > 0
        #: The groups' rows in their table. ``segments`` counts through these.
        self.groups = group[starts_a_group]
        self.segments = Segments(np.cumsum(starts_a_group) - 1, len(self.groups))
        self.radius = rows["angle"] * self.spread(listed.distance[self.groups])
        self.dv = rows["dv"].astype(np.float32)
        self.dv_variance = rows["dv_variance"].copy()
        #: The odds from the ids. They are 0 for a central galaxy, which says nothing of the size.
        self.odds = listed.id_odds(group, rows["own_group"]) * (self.radius > CENTRAL_MPC)

    def spread(self, values: Floats) -> Floats:
        """Each group's value for each of its galaxies, in single precision."""
        return self.segments.spread(values.astype(np.float32))

    def only(self, wanted: Bools) -> tuple["Candidates", Bools]:
        """The candidates of the ``wanted`` among ``groups``, and which rows they are."""
        rows = wanted[self.segments.group]
        return Candidates(self.rows[rows], self.listed), rows

    @cached_property
    def field_radius(self) -> Floats:
        """How far out the survey has galaxies, in Mpc. Past that, an empty sky says nothing."""
        furthest = np.maximum.reduceat(self.radius, self.segments.starts)
        return np.asarray(
            np.clip(furthest * (1 + 1 / self.segments.sizes), _SMALLEST_FIELD_MPC, APERTURE_MPC)
        )
