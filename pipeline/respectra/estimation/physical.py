"""Removes negative lobes from a table without changing the responses that it gives back."""

from dataclasses import replace

import numpy as np

from respectra.arrays import Array
from respectra.estimation.linear import wiener
from respectra.estimation.model import Model
from respectra.estimation.system import LEADING, System
from respectra.spectral.smoothness import generic_moments

_FLOOR = 0.01  # of the spectrum's mean
_STEPS = 12
_RIDGE = 2e-5


def without_negative_lobes(system: System, model: Model) -> Model:
    """Each node with a negative band moves to the nearest positive spectrum of the same response.

    Pixels are blends of nodes, so they are positive too. Where no surface gives the node's
    response, the response is kept and some of the lobe stays.
    """
    spectra = model.node_spectra()
    level = np.maximum(spectra.mean(axis=1, keepdims=True), 0.02)
    faulty = np.flatnonzero((spectra < 0).any(axis=1))
    constraints = np.linalg.qr(system.weights @ system.directions[:, :LEADING])[0]
    wanted = spectra[faulty] / level[faulty]
    positive = _nearest_positive(wanted, constraints)
    restore = wiener(system, generic_moments(system.wavelengths))
    positive += (wanted - positive) @ system.weights @ restore
    deviation = model.deviation.copy()
    deviation[faulty] += (positive - wanted) * level[faulty]
    return replace(model, deviation=deviation)


def _nearest_positive(spectra: Array, constraints: Array) -> Array:
    """Least relative entropy from the clipped spectra, by Newton's method on the dual."""
    start = np.maximum(spectra, _FLOOR).astype(np.float32)
    targets = spectra @ constraints
    basis = constraints.astype(np.float32)
    products = (basis[:, :, None] * basis[:, None]).reshape(len(basis), -1)
    # The ridge bounds the multipliers of a response that no positive spectrum gives.
    multipliers, current = np.zeros_like(targets), start
    for _ in range(_STEPS):
        curvature = (current @ products).reshape(-1, LEADING, LEADING) + _RIDGE * np.eye(LEADING)
        slope = targets - current @ basis - _RIDGE * multipliers
        step = np.linalg.solve(curvature, slope[..., None])[..., 0]
        growth = (step @ constraints.T).max(axis=1, keepdims=True)
        multipliers += step * 1.5 / np.maximum(growth, 1.5)
        current = start * np.exp(np.maximum(multipliers.astype(np.float32) @ basis.T, -30))
    return current.astype(float)
