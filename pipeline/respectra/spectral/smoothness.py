"""What is assumed of spectra where nothing has been measured: that they vary slowly."""

import numpy as np

from respectra.arrays import Array


def matern(distance: Array) -> Array:
    """The correlation at a distance of a once-differentiable random function (Matern 3/2)."""
    correlation: Array = (1 + distance) * np.exp(-distance)
    return correlation


def smooth_correlation(wavelengths: Array, length_nm: float) -> Array:
    return matern(np.sqrt(3) * np.abs(wavelengths[:, None] - wavelengths) / length_nm)


def generic_moments(wavelengths: Array) -> Array:
    """The mean outer product of reflectances that are grey on average, and smooth."""
    return 0.09 + 0.03 * smooth_correlation(wavelengths, 90.0)
