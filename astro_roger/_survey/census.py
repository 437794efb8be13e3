"""One quick pass over the galaxies, for what every run must know whether or not it measures.

It finds the survey's edges, the groups that are one galaxy, and given sizes that cannot be right.
"""

from dataclasses import dataclass

import numpy as np
from astropy.table import Table

from .._definitions import C_KMS, LIGHTEST_TRAINED, Bools, Floats, GroupFlag, Ints
from .._groups import borders, mismatch
from .._groups.catalogue import Groups
from .._groups.constants import CENTRAL_MPC, SIGMA_SCATTER
from .._groups.edges import Edges
from .._groups.frames import into_frame
from .._groups.redshift_limits import redshift_limits
from .._groups.repeats import is_repeat
from .._tables.galaxies import Galaxies, GalaxyReader
from .options import CatalogueOptions, footprint_of, z_limits_of

_SAMPLE_ROWS = 100_000
# After the bins of speed, a group's tally has its central galaxies and those that carry its id.
_CENTRAL, _WITH_ID, _TALLY_COLUMNS = range(mismatch.N_BINS, mismatch.N_BINS + 3)


@dataclass(frozen=True)
class Findings:
    """What some of the galaxies show. The sum over chunks does not depend on how they were cut."""

    #: RA, Dec, z and a lot drawn from them. The galaxies with the lowest lots are kept.
    sample: Floats
    tally: Ints

    def __add__(self, other: "Findings") -> "Findings":
        return Findings(_thinned(np.hstack([self.sample, other.sample])), self.tally + other.tally)


class Census:
    """`of_chunk` looks at any galaxies, and `conclude` tells the groups what all of them show."""

    def __init__(
        self,
        groups: Groups,
        reader: GalaxyReader,
        options: CatalogueOptions,
        *,
        on_rows: bool,
        derived: Bools,
    ) -> None:
        """``on_rows``: only the galaxies' ids define the groups. ``derived``: sizes not to test."""
        self._reader, self._on_rows, self._derived = reader, on_rows, derived
        self._z_limits, self._footprint = z_limits_of(options), footprint_of(options)
        #: The edges in words, once they are known.
        self.summary = ""
        self.names = reader.names
        self._claimed = groups.claimed_sigmas()
        (given, _), (from_mass, _) = self._claimed
        self._sigma = np.where(np.isnan(given), from_mass, given)
        self._central_angle = CENTRAL_MPC / groups.distance
        self._windows = groups.windows(groups.r200.value, mismatch.REACH * self._sigma)

    def of_chunk(self, chunk: Table, first_row: int = 0) -> Findings:
        blocks = self._reader.map_blocks(self._of_block, chunk, 0, self._windows.block_rows)
        samples, cells = zip(*blocks, strict=True)
        tally = np.bincount(np.concatenate(cells), minlength=len(self._sigma) * _TALLY_COLUMNS)
        sample = _thinned(np.hstack(samples))
        return Findings(sample, tally.reshape(-1, _TALLY_COLUMNS).astype(np.int32))

    def _of_block(self, galaxies: Galaxies) -> tuple[Floats, Ints]:
        cells = [np.arange(0)]
        for pairs in self._windows.pairs(galaxies.ra, galaxies.dec, galaxies.z):
            sigma = self._sigma[pairs.group]
            column = mismatch.speed_bins(np.abs(pairs.dv) / sigma)
            column[pairs.angle < self._central_angle[pairs.group]] = _CENTRAL
            cell = pairs.group * _TALLY_COLUMNS + column
            if galaxies.z_err is not None:
                # A redshift error of half of sigma would widen the spread by an eighth.
                cell = cell[~(C_KMS * galaxies.z_err[pairs.row] > sigma / 2)]
            cells.append(cell)
        usable = ~np.isnan(galaxies.z)
        if (own := galaxies.own_group) is not None:
            cells.append(own[usable & (own >= 0)] * _TALLY_COLUMNS + _WITH_ID)
        ra, dec, z = galaxies.ra, galaxies.dec, galaxies.z
        lot = ra * 7919.3 + dec * 104729.7 + z * 1299709.1
        sample = np.array([ra, dec, z, lot - np.floor(lot)])
        return sample if usable.all() else sample[:, usable], np.concatenate(cells)

    def conclude(self, found: Findings, groups: Groups) -> Edges:
        """Mark the single and the contradicted groups, and give the edges."""
        speeds = found.tally[:, : mismatch.N_BINS]
        n_central, n_with_id = found.tally[:, _CENTRAL], found.tally[:, _WITH_ID]
        groups.n_with_id = n_with_id
        listed_alone = groups.single | (self._on_rows & (n_with_id == 1))
        seen_alone = (n_central > 0) & (mismatch.count_in_window(speeds) == 0) & (n_with_id < 2)
        groups.single = listed_alone | seen_alone | ((n_with_id == 1) & ~np.isnan(self._sigma))
        groups.skipped = listed_alone & ~(groups.log_m200 >= LIGHTEST_TRAINED)

        for sigma, error in self._claimed:
            ratio, error = np.log(sigma / self._sigma), np.hypot(error, SIGMA_SCATTER)
            wrong = mismatch.contradicted(speeds, ratio, error) & ~groups.skipped
            groups.measured_flags[wrong & ~self._derived] |= GroupFlag.SIGMA_MISMATCH.value
        return self._edges(found.sample, groups, groups.located & ~groups.skipped)

    def _edges(self, sample: Floats, groups: Groups, wanted: Bools) -> Edges:
        ra, dec, z, _ = sample
        # Repeated spectra would make the last few galaxies look like a cliff.
        east, zeros = ra * np.cos(np.radians(dec)), np.zeros(len(z), dtype=np.intp)
        sample = sample[:, ~is_repeat(zeros, east, dec, C_KMS * z, 0 * z)]
        rows = np.flatnonzero(wanted)
        centres = groups.ra.value[rows], groups.dec.value[rows], groups.distance[rows]
        if self._footprint is None:
            batches = list(borders.seen_by_galaxies(sample[0], sample[1], *centres))
        else:
            batches = list(borders.seen_in_footprint(self._footprint, *centres))
        cut = rows[np.concatenate([np.arange(0), *(which for which, _ in batches)])]
        row = np.full(len(groups), -1)
        row[cut] = np.arange(len(cut))
        seen = np.vstack([*(shares for _, shares in batches), np.ones(len(borders.RINGS_MPC))])
        return Edges(*self._velocity_limits(sample, groups), seen, row)

    def _velocity_limits(self, sample: Floats, groups: Groups) -> tuple[Floats, Floats]:
        """A survey is cut in its galaxies' own frame, which may not be the groups'."""
        (ra, dec, z, _), centre = sample, groups.z.value
        if self._reader.convert_to:
            frame = self._reader.redshifts.frame
            z = into_frame(frame, z, ra, dec)
            centre = into_frame(frame, centre, groups.ra.value, groups.dec.value)
        limits = self._z_limits or redshift_limits(z)
        self.summary = self._describe(limits)
        low, high = (C_KMS * (limit - centre) / (1 + centre) for limit in limits)
        if not self._z_limits and len(z):
            # A group among the few galaxies that stray past a limit is not cut by it.
            low[(low > 0) & (centre >= z.min())] = -np.inf
            high[(high < 0) & (centre <= z.max())] = np.inf
        return low, high

    def _describe(self, limits: tuple[float, float]) -> str:
        ends = zip(("from", "to"), limits, strict=True)
        reach = " ".join(f"{word} {z:.5f}" for word, z in ends if np.isfinite(z)) or "unlimited"
        border = "as judged" if self._footprint is None else "as given"
        return f"z {reach}, as {'given' if self._z_limits else 'judged'}; border {border}"


def _thinned(sample: Floats) -> Floats:
    if sample.shape[1] <= _SAMPLE_ROWS:
        return sample
    lots = sample[-1]
    return sample[:, np.flatnonzero(lots < np.partition(lots, _SAMPLE_ROWS)[_SAMPLE_ROWS])]
