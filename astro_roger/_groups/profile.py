"""Where a group's galaxies lie on the sky, and how fast they move there.

Radii ``x`` are projected, and in units of R200.
"""

from dataclasses import astuple, dataclass, replace
from functools import cached_property

import numpy as np

from .._definitions import Floats

_COOLING_RADIUS = 0.6
_X = np.geomspace(1e-4, 10, 400)


@dataclass(frozen=True)
class Profile:
    """A surface density of (x + core)^-slope, with Gaussian velocities that narrow outwards."""

    core: float
    slope: float
    #: The Gaussian's width at the centre and far out, in units of sigma.
    inner_width: float
    outer_width: float
    #: Past this radius the density falls as exp(-x^4), and galaxies pass into the background.
    taper: float = 1.8
    #: The true mass over what the relation gives for sigma.
    mass_factor: float = 1.0
    #: The error in ln sigma that no number of galaxies removes.
    error_floor: float = 0.05

    def width(self, x: Floats) -> Floats:
        warmth = 1 / (1 + (x / _COOLING_RADIUS) ** 2)
        return np.asarray(self.outer_width + (self.inner_width - self.outer_width) * warmth)

    def log_density(self, x: Floats) -> Floats:
        """ln of the galaxies per R200^2, for each one inside R200."""
        return np.asarray(self._log_shape(x) - float(np.log(np.interp(1, _X, self._enclosed))))

    def count_within(self, x: Floats) -> Floats:
        """The galaxies inside ``x``, for each one inside R200."""
        return np.asarray(np.interp(x, _X, self._enclosed) / np.interp(1, _X, self._enclosed))

    @cached_property
    def count_slope(self) -> float:
        """Round R200, the count grows as this power of the radius."""
        inner, outer = self.count_within(np.array([0.5, 1.5]))
        return float(np.log(outer / inner) / np.log(3))

    def _log_shape(self, x: Floats) -> Floats:
        return np.asarray(
            -self.slope * np.log(x + self.core) - np.square(np.square(x / self.taper))
        )

    @cached_property
    def _enclosed(self) -> Floats:
        rings = 2 * np.pi * _X**2 * np.exp(self._log_shape(_X)) * np.log(_X[1] / _X[0])
        return np.asarray(np.cumsum(rings) - rings / 2)


# Simulations differ, so a catalogue's profile is found between these two. Each has the shape of
# one simulation's stacked hosts; the widths for which the fit gives back their sigma; and the floor
# for which the errors cover it two times in three.
#: The galaxies that the models were trained on.
CORED = Profile(core=1.5, slope=4.0, inner_width=1.15, outer_width=0.8)
#: The cones, where the relation makes hosts about a sixth too light.
CUSPED = Profile(
    core=0.1, slope=2.2, inner_width=0.975, outer_width=0.89, mass_factor=1.16, error_floor=0.03
)
#: All the training galaxies in a window, interlopers too. It is what an edge cuts into.
WHOLE_WINDOW = Profile(core=0.8, slope=2.0, inner_width=1.15, outer_width=1.15, taper=np.inf)
#: The two are told apart by the share of the galaxies inside R200 that is inside this radius.
CORE = 0.25
# That share in each simulation, as the first round of the fit sees it.
_CORE_SHARES = (0.14, 0.29)
# The prior leans to the galaxies that the models were trained on.
_CUSPINESS_SCATTER = 0.7


def blend(cuspiness: float) -> Profile:
    """The profile that is `CORED` at 0 and `CUSPED` at 1."""
    ends = zip(astuple(CORED), astuple(CUSPED), strict=True)
    return Profile(*(float(cored * (cusped / cored) ** cuspiness) for cored, cusped in ends))


#: For the first round, in which the profile pulls on R200. A sharp taper would pull it too far out.
FIRST_GUESS = replace(blend(0.5), taper=3.5)


def cuspiness_of(n_in_core: float, n_in_r200: float) -> float:
    """The blend that puts this many of the members inside `CORE`. With few, it is nearer 0."""
    trials = np.linspace(0, 1, 21)
    share = np.interp(trials, [0, 1], _CORE_SHARES)
    log = n_in_core * np.log(share) + (n_in_r200 - n_in_core) * np.log1p(-share)
    log -= (trials / _CUSPINESS_SCATTER) ** 2 / 2
    return float(np.average(trials, weights=np.exp(log - log.max())))
