"""A second group along the line of sight, which the catalogue does not list."""

from dataclasses import dataclass

import numpy as np

from .._definitions import WINDOW, Bools, Floats, Ints
from .candidates import Candidates
from .constants import LEAST_MEMBERS
from .estimators import Segments
from .posterior import Posterior
from .surroundings import Shapes

# It is sought inside R200, among the galaxies within this many sigma.
_REACH = 4.0
_NONE = (np.arange(0), np.empty(0), np.empty(0))
_STEPS = 8
_LEAST_SHARE = 0.2
# Closer than this many widths, two Gaussians make one flat peak, as a real cluster's may be.
_LEAST_GAP = 2.5
# Two peaks must gain this much in ln L. One Gaussian passes in under 1% of groups, at any size.
_LEAST_GAIN = 6.0
# Less is asked if the galaxies as a whole miss the given redshift.
_LEAST_GAIN_IF_OFF = 3.0
# More is asked where a redshift limit skews the velocities.
_LEAST_GAIN_AT_LIMIT = 15.0
# Our peak must be within this many widths of a given redshift.
_OUR_PEAK = 0.75
# To miss is to be off by this many errors, and by this much of the spread.
_OFF_ERRORS, _OFF_SPREAD = 3.0, 0.3


@dataclass(frozen=True)
class Peaks:
    """For each group, in km/s. ``other`` is NaN where there is one peak."""

    ours: Floats
    other: Floats
    width: Floats
    #: The other peak's galaxies for each one of ours.
    ratio: Floats
    #: Whether the galaxies miss the given redshift.
    off: Bools


class Companions:
    """The unlisted group, if any, in front of or behind each listed one. It has the same shape."""

    def __init__(self, n_groups: int) -> None:
        #: Its mean dV in km/s, and its galaxies for each one of the listed group's.
        self._mean, self._ratio = np.full((2, n_groups), np.nan)
        self._new: list[tuple[Ints, Floats, Floats]] = []
        #: Whether the galaxies as a whole miss the group's given redshift.
        self.off_centre = np.zeros(n_groups, dtype=bool)

    def overlapping(self, posterior: Posterior) -> Bools:
        """Where the companion's window overlaps the group's."""
        return np.abs(self._mean - posterior.mean) < 2 * WINDOW * np.exp(posterior.ln_sigma)

    def search(self, found: Candidates, shapes: Shapes, unclaimed: Bools, at_limit: Bools) -> None:
        """Look among the candidates that are not more likely a rival's."""
        groups = found.groups
        speed = np.abs(found.dv - found.spread(shapes.mean[groups]))
        near = speed < found.spread(_REACH * shapes.sigma[groups])
        rows = np.flatnonzero(unclaimed & near & (found.radius < found.spread(shapes.r200[groups])))
        members = Segments(found.segments.group[rows], len(groups))
        peaks = two_peaks(members, found.dv[rows], found.listed.z_error[groups], at_limit)
        self.off_centre[groups] = peaks.off
        new = np.isfinite(peaks.other) & np.isnan(self._mean[groups])
        self._mean[groups[new]], self._ratio[groups[new]] = peaks.other[new], peaks.ratio[new]
        self._new.append((groups[new], peaks.ours[new], peaks.width[new]))

    def split_new(self, posterior: Posterior) -> Ints:
        """Cut down to its own peak each group whose companion is new, and say which they are."""
        groups, mean, width = map(np.concatenate, zip(*self._new, _NONE, strict=True))
        self._new.clear()
        posterior.mean[groups] = mean
        posterior.ln_sigma[groups] = posterior.size[groups] = np.log(width)
        posterior.richness[groups] -= np.log1p(self._ratio[groups])
        return groups

    def density(self, found: Candidates, shapes: Shapes) -> Floats | float:
        """Its galaxies per Mpc^2 and km/s at each candidate."""
        mean = self._mean[found.groups]
        if np.isnan(mean).all():
            return 0.0
        count = np.nan_to_num(self._ratio[found.groups] * shapes.count[found.groups])
        return found.spread(count) * shapes.density(found, np.nan_to_num(mean))


def two_peaks(members: Segments, dv: Floats, z_error: Floats, at_limit: Bools) -> Peaks:
    """Fit two Gaussians of one width to each group's velocities. Ours is the nearer to dV = 0."""
    n = np.maximum(members.sizes, 1)
    mean = members.sum(dv) / n
    offset = dv - mean[members.group]
    variance = members.sum(offset**2) / n + 1
    chance = (offset > 0).astype(float)
    for _ in range(_STEPS):
        share = np.clip(members.sum(chance) / n, 0.01, 0.99)
        high = members.sum(chance * offset) / (n * share)
        low = -high * share / (1 - share)
        within = np.maximum(variance + high * low, 0.01 * variance)
        slope = (high - low) / within
        constant = np.log(share / (1 - share)) - slope * (high + low) / 2
        log_odds = np.clip(slope[members.group] * offset + constant[members.group], -500, 500)
        chance = 1 / (1 + np.exp(-log_odds))
    gain = members.sum(np.logaddexp(0, log_odds)) + n * (
        np.log1p(-share) + (np.log(variance / within) + 1 - (variance + low**2) / within) / 2
    )

    ours_is_low = np.abs(mean + low) < np.abs(mean + high)
    ours, other = mean + np.where(ours_is_low, low, high), mean + np.where(ours_is_low, high, low)
    other_share, width = np.where(ours_is_low, share, 1 - share), np.sqrt(within)
    error = np.hypot(np.sqrt(variance / np.maximum(n - 3, 1)), z_error)
    off = np.abs(mean) > np.maximum(_OFF_ERRORS * error, _OFF_SPREAD * np.sqrt(variance))
    off &= (n >= 2 * LEAST_MEMBERS) & ~at_limit
    two = (
        (gain > np.select([at_limit, off], [_LEAST_GAIN_AT_LIMIT, _LEAST_GAIN_IF_OFF], _LEAST_GAIN))
        & (np.abs(ours) < np.hypot(_OUR_PEAK * width, 2 * z_error))
        & (high - low > _LEAST_GAP * width)
        & (n * np.minimum(share, 1 - share) >= np.maximum(LEAST_MEMBERS + 1, _LEAST_SHARE * n))
    )
    return Peaks(ours, np.where(two, other, np.nan), width, other_share / (1 - other_share), off)
