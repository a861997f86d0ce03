"""Builds the table of each method from a forward model, a library and any samples."""

import numpy as np

from respectra.arrays import Array
from respectra.estimation import linear
from respectra.estimation.grid import build_grid
from respectra.estimation.library import Library
from respectra.estimation.model import Model
from respectra.estimation.neighbours import Neighbours, distances
from respectra.estimation.physical import without_negative_lobes
from respectra.estimation.samples import MOST_SAMPLES, adapt
from respectra.estimation.submanifold import RADIUS, node_responses, submanifold
from respectra.estimation.system import System
from respectra.estimation.uncertainty import estimate_spread, outside_prior
from respectra.kernels.table import Table
from respectra.spectral.grids import interpolation
from respectra.spectral.spectra import Spectra

METHODS = ("submanifold", "submanifold-absolute", "linear", "affine", "pseudoinverse")
_LINEAR = {"linear": linear.linear, "affine": linear.affine, "pseudoinverse": linear.pseudoinverse}


def build_table(
    system: System, method: str, library: Library, samples: Spectra | None, wavelengths: Array
) -> Table:
    library = library.on(system.wavelengths)
    grid = build_grid(system, absolute=method not in ("submanifold", "linear"))
    measured = None if samples is None else library.completed(samples)
    if measured is not None and method in _LINEAR:
        share = linear.sample_share(_LINEAR[method], system, library, measured)
        library, measured = library.joined(measured, share), None
    elif measured is not None and len(measured) > MOST_SAMPLES:
        chosen = np.linspace(0, len(measured) - 1, MOST_SAMPLES).astype(int)
        library, measured = library.joined(np.delete(measured, chosen, 0), 0.5), measured[chosen]

    neighbours = Neighbours(grid, grid.locate(library.values @ system.weights)[1], RADIUS)
    if method in _LINEAR:
        zeros = np.zeros((len(grid.nodes), len(system.wavelengths)))
        offset, matrix = _LINEAR[method](system, library)
        model = Model(grid, offset, matrix, zeros, node_responses(system, grid))
    else:
        model = submanifold(system, library, grid, neighbours)

    final, gap, adaptation = model, neighbours.gap, None
    if measured is not None:
        adaptation = measured, adapt(system, model, measured)
        final = adaptation[1].model
        places = grid.locate(measured @ system.weights)[1]
        gap = np.minimum(gap, distances(grid.nodes, places).min(axis=1))
    if method not in _LINEAR:
        final = without_negative_lobes(system, final)

    output = interpolation(system.wavelengths, wavelengths)
    spread = estimate_spread(system, library, model, neighbours, output, adaptation)
    return Table(
        wavelengths=wavelengths,
        linear=final.linear @ output,
        offset=final.offset @ output,
        brightness=grid.brightness,
        axes=grid.projection / grid.step,
        origin=-grid.low / grid.step,
        deviation=(final.deviation @ output).reshape(*grid.shape, -1).astype(np.float32),
        uncertainty=spread.nodes.reshape(grid.shape).astype(np.float32),
        noise_floor=spread.noise_floor,
        outside=outside_prior(model, gap),
    )
