"""What is assumed of spectra where nothing has been measured: that they vary slowly."""

import numpy as np

from respectra.arrays import Array


def smooth_correlation(wavelengths: Array, length_nm: float) -> Array:
    """The correlation between bands of a once-differentiable random curve (Matern 3/2)."""
    distance = np.sqrt(3) * np.abs(wavelengths[:, None] - wavelengths) / length_nm
    correlation: Array = (1 + distance) * np.exp(-distance)
    return correlation


def generic_moments(wavelengths: Array) -> Array:
    """The mean outer product of reflectances that are grey on average, and smooth."""
    return 0.09 + 0.03 * smooth_correlation(wavelengths, 90.0)
