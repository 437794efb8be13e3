"""The listed groups that compete with each group for its galaxies."""

import numpy as np

from .._definitions import C_KMS, WINDOW, Bools, Floats, Ints
from . import sky
from .candidates import Candidates, Listed
from .constants import APERTURE_MPC, EVIDENCE_PER_ID, FRAGMENT_EVIDENCE, LEAST_EVIDENCE, SEARCH_KMS
from .estimators import Segments
from .likelihood import group_density
from .matching import Windows, spans
from .shapes import Shapes


class Neighbours:
    """For each group, the others whose galaxies reach into its aperture."""

    def __init__(self, listed: Listed, shapes: Shapes, evidence: Floats, *, alike: bool) -> None:
        """Only a group's stronger neighbours count, unless they are treated ``alike``."""
        self._listed, self._shapes = listed, shapes
        z = np.where(np.isnan(shapes.sigma), np.nan, listed.z)
        reach = np.where(evidence > LEAST_EVIDENCE, APERTURE_MPC + 2 * shapes.r200, np.nan)
        speed = WINDOW * shapes.sigma + SEARCH_KMS / 2
        windows = Windows(listed.ra, listed.dec, z, reach / listed.distance, speed)
        # Of the pieces of one cluster, that with most listed members speaks for the whole.
        strength = evidence + EVIDENCE_PER_ID * listed.n_with_id
        parts = [np.empty((2, 0), dtype=np.intp)]
        for pairs in windows.pairs(listed.ra, listed.dec, z):
            group, other = pairs.row, pairs.group
            # Of a group that is listed twice, the first row keeps the galaxies.
            lead = strength[other] - strength[group]
            counts = (lead > 0) | ((lead == 0) & (other < group))
            if alike:
                inside = pairs.angle * listed.distance[group] < shapes.r200[group]
                inside &= np.abs(pairs.dv) < WINDOW * shapes.sigma[group]
                fragment = inside & ~counts & (evidence[other] < FRAGMENT_EVIDENCE)
                counts = ~fragment & (group != other)
            parts.append(np.array([group[counts], other[counts]]))
        group, other = np.concatenate(parts, axis=1)
        order = np.lexsort((other, group))
        self._segments, self._other = Segments(group[order], len(z)), other[order]

    @property
    def crowded(self) -> Bools:
        return self._segments.sizes > 0

    def density(self, found: Candidates) -> Floats:
        """The neighbours' galaxies per Mpc^2 and km/s at each candidate."""
        listed, shapes = self._listed, self._shapes
        first = self._segments.starts[found.groups]
        local, place = spans(first, first + self._segments.sizes[found.groups])
        if not len(local):
            return np.zeros_like(found.dv)

        # Each neighbour as seen from the group.
        group, other = found.groups[local], self._other[place]
        centre = sky.offsets(
            listed.ra[other], listed.dec[other], listed.ra[group], listed.dec[group]
        )
        mean = C_KMS * (listed.z[other] - listed.z[group]) / (1 + listed.z[group])
        mean = (mean + shapes.mean[other]).astype(np.float32)
        distance, r200, sigma, count = (
            values[other].astype(np.float32)
            for values in (listed.distance, shapes.r200, shapes.sigma, shapes.count)
        )

        # Each candidate that is in a neighbour's reach, as seen from the neighbour.
        pair, row = _within(found, local, mean - 4 * sigma, mean + 4 * sigma)
        east = found.rows["east"].take(row) - centre[0].take(pair)
        north = found.rows["north"].take(row) - centre[1].take(pair)
        radius = np.sqrt(east**2 + north**2) * distance.take(pair)
        near = np.flatnonzero(radius < WINDOW * r200.take(pair))
        pair, row = pair.take(near), row.take(near)

        density = count.take(pair) * group_density(
            shapes.profile,
            radius.take(near),
            found.dv.take(row) - mean.take(pair),
            found.dv_variance.take(row),
            r200.take(pair),
            sigma.take(pair),
        )
        # Ids keep a neighbour off only those groups whose own ids say something.
        odds = listed.id_odds(other.take(pair), found.rows["own_group"].take(row))
        density *= np.where((listed.without_id[group] < 1).take(pair), odds, 1)
        return np.bincount(row, density, len(found.dv)).astype(np.float32)


def _within(found: Candidates, local: Ints, low: Floats, high: Floats) -> tuple[Ints, Ints]:
    """The candidates in ranges of dV, each with its range's index. They are in order of dV."""
    stride = 4 * SEARCH_KMS
    key = found.segments.group * stride + found.dv
    start, stop = (
        key.searchsorted(local * stride + np.clip(end, -stride / 2, stride / 2))
        for end in (low, high)
    )
    return spans(start, stop)
