"""A few spectra that span what a table can put out, for storing estimates compactly."""

import numpy as np

from respectra.arrays import Array
from respectra.kernels.table import Table

_USUAL_SPREAD = 0.1  # of the grid's side: how far from grey most pixels lie


def principal_basis(table: Table, count: int = 10) -> Array:
    """(count, bands) orthonormal rows, with no mean; fewer if there are fewer bands."""
    shape = table.outside.shape
    nodes = np.indices(shape).reshape(len(shape), -1).T - table.origin
    grey = np.full(len(table.linear), 0.3 if table.brightness is None else 1.0)
    from_grey = nodes - grey @ table.axes
    weights = 1 / (1 + np.sum((from_grey / shape / _USUAL_SPREAD) ** 2, axis=1)) ** 2
    weights *= np.where(table.outside.ravel(), 0.01, 1)

    axes = table.axes
    if table.brightness is not None:
        axes = np.column_stack([axes, table.brightness])
        from_grey = np.column_stack([from_grey, np.zeros(len(nodes))])
    responses = grey + from_grey @ np.linalg.pinv(axes)
    spectra = table.offset + responses @ table.linear + table.deviation.reshape(len(nodes), -1)
    # The matrix's own rows stand for the directions of response that the grid does not span.
    moments = (spectra.T * weights) @ spectra / weights.sum() + 1e-3 * table.linear.T @ table.linear
    basis = np.linalg.eigh(moments)[1].T[::-1][:count]
    signs = np.sign(basis[np.arange(len(basis)), np.abs(basis).argmax(axis=1)])
    return np.ascontiguousarray(basis * signs[:, None])
