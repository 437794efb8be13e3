"""Each group's sigma, mass and redshift, from the galaxies round it."""

from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from .._definitions import C_KMS, FEW_MEMBERS, Bools, Floats, GroupFlag
from .._groups import constants
from .._groups.candidates import (
    Listed,
    candidate_records,
    chance_without_id,
    id_counts,
    in_runs,
    tidied,
)
from .._groups.catalogue import Groups
from .._groups.edges import Edges
from .._groups.fit import Fit
from .._groups.matching import Windows
from .._groups.members import Members, find_members
from .._groups.pile import Pile, Records
from .._groups.posterior import Given, Posterior
from .._parallel import serial_algebra, thread_map
from .._tables.chunks import Chunks
from .._tables.galaxies import Galaxies, GalaxyReader
from .locating import gather

# The scatter of the biweight of n Gaussian draws is this over sqrt(n - 1).
_BIWEIGHT_SCATTER = 0.75


@dataclass(frozen=True)
class Measurement:
    """The fit of every group, and its members. Velocities are counted from ``searched_z``."""

    posterior: Posterior
    members: Members
    searched_z: Floats
    #: The sum of the galaxies' chances of being each group's.
    expected_members: Floats
    #: Whether there is a second peak in velocity, and whether the galaxies miss a given redshift.
    second_peak: Bools
    off_centre: Bools
    #: Whether the catalogue taught how mass goes with richness, or it follows from sigma alone.
    learned: bool
    mass_factor: float
    #: What was learned from the catalogue, in words.
    summary: str

    def redshift(self, dv: Floats) -> Floats:
        return self.searched_z + dv * (1 + self.searched_z) / C_KMS


def measure(
    groups: Groups,
    edges: Edges,
    rough_z: Bools,
    chunks: Chunks,
    reader: GalaxyReader,
    *,
    only_own: bool,
    keep_members: bool,
) -> Measurement:
    """Fit every group, as each needs its neighbours. ``only_own`` keeps to those with its id."""
    z = np.where(groups.located & ~groups.skipped, groups.z.value, np.nan)
    z_error = np.where(rough_z, np.inf, np.nan_to_num(C_KMS * groups.z.error / (1 + z)))
    ra, dec, distance = groups.ra.value, groups.dec.value, groups.distance
    no_ids, counts = np.ones(len(z), dtype=np.float32), np.zeros((3, len(z)))
    listed = Listed(ra, dec, z, distance, groups.hubble, z_error, no_ids, groups.relation, edges)
    windows = Windows(
        ra, dec, z, constants.APERTURE_MPC / distance, np.full(len(z), constants.SEARCH_KMS)
    )
    pick = partial(_candidates, windows, listed, only_own)
    with closing(Pile()) as pile, serial_algebra():
        for batch in gather(chunks, reader, pick, len(groups), windows.block_rows):
            if reader.id_index:
                counts += id_counts(batch, listed)
            for run in thread_map(partial(tidied, listed=listed), in_runs(batch)):
                pile.append(run)
        listed = replace(listed, without_id=chance_without_id(counts, groups.n_with_id))
        fit = Fit(pile, listed, _given(groups))
        fit.run()
        members = find_members(fit, listed, groups.r200.value, everyone=only_own, keep=keep_members)
    return Measurement(
        posterior=fit.posterior,
        members=members,
        searched_z=z,
        expected_members=fit.expected_members,
        second_peak=fit.companions.overlapping(fit.posterior),
        off_centre=fit.companions.off_centre,
        learned=fit.population is not None,
        mass_factor=fit.mass_factor,
        summary=_summary(fit),
    )


def _summary(fit: Fit) -> str:
    profile = f"cuspiness {fit.cuspiness:.2f}"
    if (learned := fit.population) is None:
        return f"{profile}; too few groups to learn their masses from"
    return f"{profile}; slope with richness {learned.slopes[0]:.2f}, scatter {learned.scatter:.2f}"


def _candidates(
    windows: Windows, listed: Listed, only_own: bool, galaxies: Galaxies
) -> list[Records]:
    return list(candidate_records(windows, listed, galaxies, only_own=only_own))


def _given(groups: Groups) -> Given:
    (sigma, sigma_error), (from_mass, mass_error) = groups.claimed_sigmas()
    sigma_error = np.hypot(sigma_error, constants.SIGMA_SCATTER)
    richness = np.where(np.isnan(groups.listed_richness), groups.n_with_id, groups.listed_richness)
    return Given(np.log(sigma), sigma_error, np.log(from_mass), mass_error, richness)


def adopt(measured: Measurement, groups: Groups, rough_z: Bools, sigma_from: str) -> None:
    """Fill the groups' gaps, and replace their ``rough_z``, from the measurement."""
    found, members = measured.posterior, measured.members
    trusted = _trusted(measured)
    mean = np.where(trusted, found.mean, np.nan)
    # Galaxies that do not reach the given redshift are those of some other group.
    trusted &= rough_z | (np.abs(found.mean) < 3 * np.exp(found.ln_sigma))
    groups.z.forget(rough_z & trusted)
    z_error = found.mean_error * (1 + measured.searched_z) / C_KMS
    groups.z.fill(measured.redshift(mean), z_error, "galaxies")
    to_rest_frame = np.where(trusted, (1 + measured.searched_z) / (1 + groups.z.value), np.nan)
    members.biweight[:] *= (1 + measured.searched_z) / (1 + groups.z.value)

    lacks_sigma = groups.located & groups.sigma.missing
    size = np.where(lacks_sigma, np.exp(found.size) * to_rest_frame, np.nan)
    mass = groups.relation.mass(size, groups.hubble) * measured.mass_factor
    size_error = np.hypot(found.size_error, constants.SIGMA_ERROR_FLOOR)

    sigma = np.exp(found.ln_sigma) * to_rest_frame
    error = np.hypot(found.ln_sigma_error, constants.SIGMA_ERROR_FLOOR)
    # A few galaxies add nothing to a given mass, which is then sigma's source.
    sigma[~groups.m200.missing & (members.count < constants.LEAST_MEMBERS)] = np.nan
    if sigma_from == "biweight":
        sigma = np.where(trusted, members.biweight, np.nan)
        error = _BIWEIGHT_SCATTER / np.sqrt(np.maximum(members.count - 1, 1))
        mass[np.isnan(sigma)] = np.nan
    if sigma_from != "mass":
        groups.sigma.fill(sigma, sigma * error, "galaxies")
        groups.n_members = np.where(lacks_sigma, members.count * trusted, groups.n_members)
    source = "galaxies" if measured.learned or sigma_from in ("biweight", "mass") else "sigma"
    groups.use_fitted_mass(mass, mass * size_error / groups.relation.slope, source)

    disturbed = measured.second_peak | measured.off_centre
    groups.measured_flags[lacks_sigma & trusted & disturbed] |= GroupFlag.NOT_ISOLATED.value


def _trusted(measured: Measurement) -> Bools:
    """Where the fit found a group, and not a few strays, the field or one repeated redshift."""
    found, members = measured.posterior, measured.members
    expected = measured.expected_members
    enough = np.maximum(members.count, expected) >= constants.LEAST_MEMBERS
    enough &= (expected > constants.LEAST_MEMBERS / 2) | (members.count >= FEW_MEMBERS)
    enough &= members.biweight != 0
    told_by_richness = (members.count >= 2) & (found.size_error < constants.RICHNESS_PRECISION)
    told_by_richness &= members.count < 2 * constants.LEAST_MEMBERS
    return np.asarray(
        (enough | told_by_richness) & (np.exp(found.ln_sigma) < constants.LARGEST_SIGMA_KMS)
    )
