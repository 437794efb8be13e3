"""What else lies where a group does: the listed groups near it, and a background."""

from dataclasses import dataclass

import numpy as np

from .._definitions import C_KMS, WINDOW, Bools, Floats, Ints
from . import sky
from .candidates import Candidates, Listed
from .constants import (
    APERTURE_MPC,
    BACKGROUND_BIN_KMS,
    BIN_EVENNESS,
    CLUSTERING_CORE_MPC,
    CLUSTERING_SLOPE,
    LEAST_BACKGROUND,
    SEARCH_KMS,
    WALL_EVENNESS,
    WALL_KMS,
)
from .estimators import Segments
from .likelihood import group_density, seen_count
from .matching import Windows, spans
from .profile import Profile

_N_BINS = 2 * int(np.ceil(SEARCH_KMS / BACKGROUND_BIN_KMS)) + 1
_BIN_EDGES = (np.arange(_N_BINS + 1) - _N_BINS / 2) * BACKGROUND_BIN_KMS
_BIN_MIDDLES = _BIN_EDGES[1:] - BACKGROUND_BIN_KMS / 2
_KERNEL = np.exp(-np.abs(_BIN_MIDDLES[:, None] - _BIN_MIDDLES) / WALL_KMS)
# A group that explains its galaxies no better than this is a part of the background.
_LEAST_EVIDENCE = 1.0
# A group inside a stronger one needs this much, or it is a fragment and takes nothing from it.
_FRAGMENT_EVIDENCE = 30.0
_BACKGROUND_STEPS = 3
# The outskirts begin no further out than this share of the aperture.
_LARGEST_HOLE = 0.42


@dataclass(frozen=True)
class Shapes:
    """Every group as last fitted. ``count`` is N, and ``mean`` the mean dV in km/s."""

    profile: Profile
    sigma: Floats
    r200: Floats
    count: Floats
    mean: Floats

    def density(self, found: Candidates, mean: Floats) -> Floats:
        """g at each candidate, for its own group."""
        r200, sigma = found.spread(self.r200[found.groups]), found.spread(self.sigma[found.groups])
        dv = found.dv - found.spread(mean)
        return group_density(self.profile, found.radius, dv, found.dv_variance, r200, sigma)


class Neighbours:
    """For each group, the others whose galaxies reach into its aperture."""

    def __init__(self, listed: Listed, shapes: Shapes, evidence: Floats, *, alike: bool) -> None:
        """Only a group's stronger neighbours count, unless they are treated ``alike``."""
        self._listed, self._shapes = listed, shapes
        z = np.where(np.isnan(shapes.sigma), np.nan, listed.z)
        reach = np.where(evidence > _LEAST_EVIDENCE, APERTURE_MPC + 2 * shapes.r200, np.nan)
        speed = WINDOW * shapes.sigma + SEARCH_KMS / 2
        windows = Windows(listed.ra, listed.dec, z, reach / listed.distance, speed)
        parts = [np.empty((2, 0), dtype=np.intp)]
        for pairs in windows.pairs(listed.ra, listed.dec, z):
            group, other = pairs.row, pairs.group
            # Of a group that is listed twice, the first row keeps the galaxies.
            lead = evidence[other] - evidence[group]
            counts = (lead > 0) | ((lead == 0) & (other < group))
            if alike:
                inside = pairs.angle * listed.distance[group] < shapes.r200[group]
                inside &= np.abs(pairs.dv) < WINDOW * shapes.sigma[group]
                fragment = inside & ~counts & (evidence[other] < _FRAGMENT_EVIDENCE)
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
        other, z = self._other[place], listed.z[found.groups[local]]
        middle = C_KMS * (listed.z[other] - z) / (1 + z) + shapes.mean[other]

        # The candidates are in order of velocity, so those within a neighbour's reach are a run.
        key = found.segments.group * 4 * SEARCH_KMS + found.dv
        ends = (np.clip(middle + s * shapes.sigma[other], *_BIN_EDGES[[0, -1]]) for s in (-4, 4))
        pair, row = spans(*(key.searchsorted(local * 4 * SEARCH_KMS + end) for end in ends))
        group = found.groups[local]
        centre = sky.offsets(
            listed.ra[other], listed.dec[other], listed.ra[group], listed.dec[group]
        )
        east, north = (
            found.rows[axis].take(row) - place.take(pair)
            for axis, place in zip(("east", "north"), centre, strict=True)
        )
        angle = np.sqrt(east**2 + north**2)
        distance, r200, sigma, count, middle = np.array(
            [
                *(of[other] for of in (listed.distance, shapes.r200, shapes.sigma, shapes.count)),
                middle,
            ],
            dtype=np.float32,
        )
        near = np.flatnonzero(angle < (WINDOW * r200 / distance).take(pair))
        pair, row = pair.take(near), row.take(near)
        density = count.take(pair) * group_density(
            shapes.profile,
            angle.take(near) * distance.take(pair),
            found.dv.take(row) - middle.take(pair),
            found.dv_variance.take(row),
            r200.take(pair),
            sigma.take(pair),
        )
        density *= listed.id_odds(other.take(pair), found.rows["own_group"].take(row))
        return np.bincount(row, density, len(found.dv)).astype(np.float32)


class Background:
    """Galaxies that thicken gently towards each group, in any numbers in each bin of velocity.

    At a group's own velocity it is told from the group only outside R200, so it is counted there.
    Where a bin has few galaxies it leans on the bins on either side, and they on the far field.
    """

    def __init__(self, found: Candidates, r200: Floats, sigma: Floats, mean: Floats) -> None:
        self._found, edges, field = found, found.listed.edges, found.field_radius
        bins = (found.dv / BACKGROUND_BIN_KMS + _N_BINS / 2).astype(np.intp)
        self._cell: Ints = found.segments.group * _N_BINS + bins
        self._shape = _clustering(found.radius)
        # A field that ends inside 2 R200 has no outskirts to count.
        inner = np.minimum(r200, APERTURE_MPC * _LARGEST_HOLE)
        inner = np.where(field < 2 * inner, field, inner)
        self._outer = (found.radius > found.spread(inner)).astype(np.float32)

        def area(*radii: Floats) -> Floats:
            rings, areas = edges.rings_between(found.groups, *radii)
            return np.asarray((areas * _clustering(rings)).sum(axis=1))

        low, high = edges.velocity_limits(found.groups)
        widths = np.diff(np.clip(_BIN_EDGES, low[:, None], high[:, None]))
        volumes = area(inner, field)[:, None] * widths
        self._volume = volumes.astype(np.float32).take(self._cell)
        self._wider_volume = (volumes @ _KERNEL).astype(np.float32).take(self._cell)

        # The far field is judged by how many bins are empty, which another cluster hardly changes.
        far = (widths > 0) & (np.abs(_BIN_MIDDLES - mean[:, None]) > WINDOW * sigma[:, None])
        filled = far & (np.bincount(self._cell, minlength=far.size).reshape(far.shape) > 0)
        share_filled = (filled.sum(axis=1) + 0.5) / (np.maximum(far.sum(axis=1), _N_BINS / 2) + 1)
        volume = np.maximum(area(0 * field, field), 0.1) * BACKGROUND_BIN_KMS
        self._far_field = found.spread(-np.log1p(-share_filled) / volume + LEAST_BACKGROUND)

    def rough(self) -> Floats:
        """The density at each candidate, before anything is known of the group."""
        return self._given(self._outer / 2)

    def beside(self, shapes: Shapes, rivals: Floats) -> tuple[Floats, Floats]:
        """Fit it together with the group's N. Gives its density and the group's."""
        found, groups = self._found, self._found.groups
        r200, sigma, mean = shapes.r200[groups], shapes.sigma[groups], shapes.mean[groups]
        seen = seen_count(found, shapes.profile, r200[:, None], sigma[:, None], mean)[:, 0]
        density, count = shapes.density(found, mean) * found.odds, shapes.count[groups]
        background = self.rough()
        for _ in range(_BACKGROUND_STEPS):
            own = found.spread(count) * density
            total = own + rivals + background
            background = self._given(self._outer * background / total)
            count = found.segments.sum_rows(own / total) / seen
        return background, own

    def _given(self, share: Floats) -> Floats:
        """The density at each candidate, if this ``share`` of each of the others is background."""
        counts = np.bincount(self._cell, share, len(self._found.groups) * _N_BINS)
        counts, density = counts.reshape(-1, _N_BINS), self._far_field
        for count, volume, lean in (
            (counts @ _KERNEL, self._wider_volume, WALL_EVENNESS),
            (counts, self._volume, BIN_EVENNESS),
        ):
            others = count.astype(np.float32).take(self._cell) - share
            density = (others + lean) / (volume + lean / density)
        return np.asarray(self._shape * density)


def _clustering(radius: Floats) -> Floats:
    """The background's rise towards a group. It is 1 at the edge of the aperture."""
    softened = (radius + CLUSTERING_CORE_MPC) / (APERTURE_MPC + CLUSTERING_CORE_MPC)
    return np.asarray(softened**-CLUSTERING_SLOPE)
