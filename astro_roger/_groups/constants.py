"""The numbers in the model of a group, each with its source. docs/groups.rst has the equations.

"Cones" are the first two boxes of the ECO mock surveys; the other two are kept for the scores.
"""

# Where the galaxies are gathered: R200 and 3 sigma of the heaviest known clusters.
APERTURE_MPC = 3.0
SEARCH_KMS = 5000.0
#: Sigma is sought from that of a dwarf's halo to above that of any known cluster.
SIGMA_RANGE_KMS = (40.0, 2600.0)
#: No cluster is hotter than this. Such a spread is that of field galaxies.
LARGEST_SIGMA_KMS = 2000.0
#: A galaxy this near the centre is the central one, which is there whatever the mass.
CENTRAL_MPC = 0.01

#: The background is free in bins this wide: the spread of pairwise velocities in the field.
BACKGROUND_BIN_KMS = 300.0
#: A bin's density leans on that of the bins within about this reach: 13 Mpc, or a wall's depth.
WALL_KMS = 900.0
#: How evenly galaxies fill the bins of a wall, and walls the field, as the shapes of gamma
#: distributions. Chosen on the cones.
BIN_EVENNESS, WALL_EVENNESS = 0.5, 0.15
#: The background rises inwards as (R + core)^-slope, like galaxies' projected correlation function.
#: Of the values tried on the cones, these gave the fewest phantoms.
CLUSTERING_SLOPE, CLUSTERING_CORE_MPC = 0.8, 0.5
#: No field is emptier than this, per Mpc^2 and km/s: a few per cent of the cones' mean. With less,
#: strays widen the labelled groups that have 20 galaxies by 5%.
LEAST_BACKGROUND = 1e-5

#: The scatter in ln sigma at a given mass. Fitted to the cones, beyond their sampling noise.
SIGMA_SCATTER = 0.14
#: The error in ln sigma that no number of galaxies removes, as the line of sight is one of many.
#: Fitted so that the errors cover the truth for 400 labelled galaxies a group.
SIGMA_ERROR_FLOOR = 0.05
#: The error in ln M200 of a mass that comes without one: 0.2 dex, as is usual for group masses.
UNSTATED_MASS_ERROR = 0.46
#: A given redshift is off the members' mean by this many sigma, as a central galaxy's is.
REDSHIFT_OFFSET = 0.25
#: The share of groups for which a prior, or a given value, is simply wrong.
OUTLIER_SHARE = 0.02
#: The share of groups whose richness says nothing, in a catalogue where the rest's does. A larger
#: one lets a few light groups in the cones pass the whole line of sight off as a cluster.
ODD_RICHNESS_SHARE = 1e-4
#: With nothing learned, sigma is log-normal: its median in km/s, and its scatter. Two scatters
#: each way reach from a poor group to the largest clusters.
BROAD_PRIOR = (450.0, 0.8)

#: Three velocities leave sigma uncertain by half, so this many are needed...
LEAST_MEMBERS = 4
#: ...unless richness fixes ln sigma this well, which is as well as ten velocities do.
RICHNESS_PRECISION = 0.25
#: A fitted mass with a larger error in ln M200 than ten velocities give is vague.
VAGUE_MASS_ERROR = 0.65
#: Members are within this many sigma of the mean: three times the spread that an observer sees.
MEMBER_SIGMAS = 3.2
#: A neighbour within this many sigma is taken to be at the group's distance. Fitted to the cones.
ISOLATION_SIGMAS = 1.0
