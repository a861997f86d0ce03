"""The run-time form of every estimator: a matrix plus a piecewise-linear table."""

from dataclasses import dataclass

from respectra.arrays import Array


@dataclass(frozen=True, eq=False)
class Table:
    """An estimator for one camera and one light (DiCarlo and Wandell 2003, section 5B).

    For a white-balanced response `r`, with a grid of two or three dimensions::

        scale       = max(r @ brightness, 0)          # 1 for an absolute-scale table
        position    = clip(r @ axes / scale + origin, 0, grid shape - 1)
        reflectance = offset + r @ linear + scale * deviation(position)
        uncertainty = noise_floor + scale * uncertainty(position)

    Values between nodes are interpolated over simplices, which keeps homogeneity and the sensor
    response exact. `outside` is read at the lower corner of the cell.
    """

    wavelengths: Array  # (bands,)
    linear: Array  # (channels, bands)
    offset: Array  # (bands,)
    brightness: Array | None  # (channels,); None makes the table absolute-scale
    axes: Array  # (channels, dimensions), in nodes
    origin: Array  # (dimensions,), in nodes
    deviation: Array  # (*grid, bands)
    uncertainty: Array  # (*grid,)
    noise_floor: float
    outside: Array  # (*grid,), true where the prior has no such colour
