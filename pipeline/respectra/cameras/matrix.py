"""Guesses a camera's curves from the colour matrix in its raw files."""

from collections.abc import Mapping

import numpy as np

from respectra.arrays import Array
from respectra.spectral.colorimetry import reflectance_to_xyz_matrix
from respectra.spectral.lights import resolve_light
from respectra.spectral.smoothness import generic_moments

# How far, in standard deviations, the regression is trusted beyond the cameras that it has seen.
_REACH = 8.0


def daylight_xyz(wavelengths: Array) -> Array:
    white: Array = reflectance_to_xyz_matrix(wavelengths).sum(axis=0)
    return white


def balanced(xyz_to_camera: Array, wavelengths: Array) -> Array:
    """The matrix with each row scaled to give 1 for a white under D65."""
    matrix: Array = xyz_to_camera / (xyz_to_camera @ daylight_xyz(wavelengths))[:, None]
    return matrix


def unit_white(curves: Array, wavelengths: Array) -> Array:
    """Curves (..., bands, channels) scaled so that each channel gives 1 for a white under D65."""
    light = resolve_light("D65").held(wavelengths) * np.gradient(wavelengths)
    scaled: Array = curves / (light @ curves)[..., None, :]
    return scaled


def curves_from_matrix(xyz_to_camera: Array, prior: Mapping[str, Array]) -> Array:
    """(bands, channels) curves on the prior's wavelengths, whose D65 white is the matrix's.

    A ridge regression gives the curves of the nearest matrix that is like a real camera's. What
    is left (a fourth colour, a sensor unlike the rest) is a mixture of those curves.
    """
    wavelengths = prior["wavelengths"]
    matrix = balanced(xyz_to_camera, wavelengths)
    shift = (matrix - prior["matrix"]).ravel() if len(matrix) == 3 else np.zeros(9)
    shift = shift * _REACH / max(float(np.linalg.norm(shift @ prior["whitening"])), _REACH)
    curves = np.maximum(prior["curves"] + np.tensordot(shift, prior["slopes"], 1), 0)
    mixing = matrix @ np.linalg.inv(prior["matrix"] + shift.reshape(3, 3))
    curves = unit_white(curves, wavelengths) @ mixing.T
    if len(matrix) > 3:
        curves = unit_white(np.maximum(curves, 0), wavelengths)
    scaled: Array = curves * (xyz_to_camera @ daylight_xyz(wavelengths))
    return scaled


def matrix_from_curves(weights: Array, wavelengths: Array) -> Array:
    """The least-squares XYZ-to-camera matrix that keeps the white, for smooth surfaces.

    `weights` (bands, channels) turns reflectance into the camera's responses under D65.
    """
    to_xyz = reflectance_to_xyz_matrix(wavelengths)
    heavy_white = generic_moments(wavelengths) + 1e4
    return np.linalg.solve(to_xyz.T @ heavy_white @ to_xyz, to_xyz.T @ heavy_white @ weights).T
