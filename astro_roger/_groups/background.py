"""The galaxies round a group that belong to no group of note."""

import numpy as np

from .._definitions import WINDOW, Floats, Ints
from .candidates import Candidates
from .constants import (
    APERTURE_MPC,
    BACKGROUND_BIN_KMS,
    BIN_EVENNESS,
    CLUSTERING_CORE_MPC,
    CLUSTERING_SLOPE,
    LEAST_BACKGROUND,
    OUTSKIRTS_MPC,
    SEARCH_KMS,
    WALL_EVENNESS,
    WALL_KMS,
)
from .likelihood import seen_count
from .shapes import Shapes

_N_BINS = 2 * int(np.ceil(SEARCH_KMS / BACKGROUND_BIN_KMS)) + 1
_BIN_EDGES = (np.arange(_N_BINS + 1) - _N_BINS / 2) * BACKGROUND_BIN_KMS
_BIN_MIDDLES = _BIN_EDGES[1:] - BACKGROUND_BIN_KMS / 2
_KERNEL = np.exp(-np.abs(_BIN_MIDDLES[:, None] - _BIN_MIDDLES) / WALL_KMS)
_STEPS = 3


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
        inner = np.minimum(r200, OUTSKIRTS_MPC)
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
        for _ in range(_STEPS):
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
