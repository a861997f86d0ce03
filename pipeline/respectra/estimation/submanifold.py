"""Submanifold estimation (DiCarlo and Wandell 2003, equations 7 to 13), at a table's nodes.

Divided by brightness, equation 13 is a plane fitted over chromaticity with each spectrum weighted
by its brightness squared, so the relative and the absolute scale share all of this code.
"""

import numpy as np

from respectra.arrays import Array
from respectra.estimation.grid import Grid
from respectra.estimation.library import Library
from respectra.estimation.linear import affine, linear
from respectra.estimation.model import Model
from respectra.estimation.neighbours import Neighbours
from respectra.estimation.system import LEADING, MID_GREY, System

RADIUS = 0.3
_CAUTION = 0.005
_FADE = 0.7  # the gap from the library over which the deviation fades to the linear estimate
_MEDIAN_PASSES = 2
_SOFT = 0.02
_POWER = 2.0
_NZ = 1.0


def submanifold(system: System, library: Library, grid: Grid, neighbours: Neighbours) -> Model:
    base = affine if grid.brightness is None else linear
    offset, matrix = base(system, library, _CAUTION)
    responses = library.values @ system.weights
    scale, coordinates = grid.locate(responses)
    adjustments = (library.values - offset - responses @ matrix) / scale[:, None]  # equation 8

    # Past the leading three, each direction of response enters linearly, less what the place on
    # the grid already says of it (Robinson's partially linear model).
    minor = system.directions[:, LEADING:]
    bands = len(system.wavelengths)
    targets = np.hstack([adjustments, responses @ minor / scale[:, None]]).astype(np.float32)
    minor_noise = _NZ * (1.0 if grid.brightness is None else MID_GREY**-2)
    fade = 1 / (1 + (neighbours.gap[:, None] / _FADE) ** 4)

    weights = library.weights * scale ** (_POWER if library.drawn else 2)
    for passes_left in range(_MEDIAN_PASSES * library.drawn, -1, -1):
        fitted = neighbours.regress(targets, weights) * fade
        if passes_left == 0 and minor.size == 0:
            slopes = np.zeros((0, bands))
            break
        residuals = targets - grid.interpolate(fitted, coordinates)
        slopes = _minor_slopes(system, matrix, residuals, weights, minor_noise)
        if passes_left:
            # Reweighting by the inverse error leads to the least mean RMSE, not squared error.
            errors = residuals[:, :bands] - residuals[:, bands:] @ slopes
            size = np.sqrt(np.mean(errors**2, axis=1) + _SOFT**2)
            weights = library.weights * scale**_POWER / size

    deviation = fitted[:, :bands] - fitted[:, bands:] @ slopes
    responses = node_responses(system, grid, fitted[:, bands:])
    return Model(grid, offset, matrix + minor @ slopes, deviation, responses)


def _minor_slopes(
    system: System, matrix: Array, residuals: Array, weights: Array, noise: float
) -> Array:
    """What to add to the matrix along each minor direction, allowing for its noise."""
    adjustments, minor = np.hsplit(residuals.astype(float), [matrix.shape[1]])
    present = np.linalg.inv(system.directions)[LEADING:] @ matrix
    weighted = minor.T * (weights / weights.sum())
    # A narrow library hardly varies along some directions; there the present slope stands.
    inertia = np.diag(_CAUTION * system.signal[LEADING:] * noise)
    spread = weighted @ minor + noise * np.eye(len(present)) + inertia
    return np.linalg.solve(spread, weighted @ adjustments - noise * present)


def node_responses(system: System, grid: Grid, minor: Array | None = None) -> Array:
    """The response of scale 1 at each node, given its place along the minor directions."""
    count = len(grid.nodes)
    minor = np.zeros((count, system.channels - LEADING)) if minor is None else minor
    known, axes = [grid.nodes, minor], [grid.projection, system.directions[:, LEADING:]]
    if grid.brightness is not None:
        known.append(np.ones(count))
        axes.append(grid.brightness)
    responses: Array = np.column_stack(known) @ np.linalg.inv(np.column_stack(axes))
    return responses
