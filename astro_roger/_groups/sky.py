"""Angles on the sky. Positions are in degrees, and the angles between them in radians."""

import numpy as np

from .._definitions import Floats


def unit_vectors(ra: Floats, dec: Floats) -> Floats:
    """x, y and z, along the first axis."""
    ra, dec = np.radians(ra), np.radians(dec)
    return np.array([np.cos(dec) * np.cos(ra), np.cos(dec) * np.sin(ra), np.sin(dec)])


def offsets(ra: Floats, dec: Floats, ra0: Floats, dec0: Floats) -> tuple[Floats, Floats]:
    """East and north of a centre, in the projection that keeps angles from it true."""
    along, lat, lat0 = np.radians(ra - ra0), np.radians(dec), np.radians(dec0)
    sin, across = np.sin(lat), np.cos(lat) * np.cos(along)
    east, north = np.cos(lat) * np.sin(along), np.cos(lat0) * sin - np.sin(lat0) * across
    sine = np.hypot(east, north)
    stretch = np.arctan2(sine, np.sin(lat0) * sin + np.cos(lat0) * across) / np.maximum(sine, 1e-15)
    return east * stretch, north * stretch


def moved(ra: Floats, dec: Floats, bearing: Floats, angle: Floats) -> tuple[Floats, Floats]:
    """The position ``angle`` away, at a ``bearing`` in radians east of north."""
    sin_dec, cos_dec = np.sin(np.radians(dec)), np.cos(np.radians(dec))
    north, east = np.sin(angle) * np.cos(bearing), np.sin(angle) * np.sin(bearing)
    height = np.clip(sin_dec * np.cos(angle) + cos_dec * north, -1, 1)
    turn = np.arctan2(east, cos_dec * np.cos(angle) - sin_dec * north)
    return (ra + np.degrees(turn)) % 360, np.degrees(np.arcsin(height))
