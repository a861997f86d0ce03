"""A few spectra that span what a table can put out, for storing estimates compactly."""

import numpy as np

from respectra.arrays import Array
from respectra.kernels.table import Table


def principal_basis(table: Table, count: int = 10) -> Array:
    """(count, bands) orthonormal rows, with no mean; fewer if there are fewer bands."""
    bands = len(table.wavelengths)
    inside = ~table.outside.ravel()
    deviation = table.deviation.reshape(-1, bands) * np.where(inside, 1, 0.1)[:, None]
    deviation = deviation / np.sqrt(max(inside.sum(), 1))
    # The matrix's rows weigh enough to be kept, but not to crowd out the rest when they are many.
    rows = np.vstack([deviation, table.offset, table.linear.sum(axis=0), 0.1 * table.linear])
    basis = np.linalg.eigh(rows.T @ rows)[1].T[::-1][:count]
    signs = np.sign(basis[np.arange(len(basis)), np.abs(basis).argmax(axis=1)])
    return np.ascontiguousarray(basis * signs[:, None])
