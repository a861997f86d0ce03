"""Chosen pixels of a finished store, as the integers that it holds.

Chunks are read directly. Through xarray, each would be turned into floats before most of its
pixels were thrown away, which takes many times as long.
"""

import math
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import product
from typing import Any

import numpy as np

from respectra.arrays import Array
from respectra.errors import RespectraError, StoreError
from respectra.report.grid import Grid
from respectra.store.keys import ROOT
from respectra.store.place import place_at
from respectra.store.target import read_json, whole_attributes
from respectra.store.variable import LostChunkError, Variable

_READERS = 4  # each holds one chunk


@contextmanager
def _as_damage(url: str) -> Iterator[None]:
    try:
        yield
    except (LostChunkError, LookupError, TypeError, ValueError, RuntimeError) as error:
        if isinstance(error, RespectraError) and not isinstance(error, LostChunkError):
            raise
        raise StoreError(
            f"{url}: damaged, part of it cannot be read; remove it and run its input again"
        ) from error


class Stored:
    """Refuses whatever `respectra.open` refuses."""

    def __init__(self, url: str) -> None:
        self._place = place_at(url)
        with _as_damage(url):
            self.attributes = whole_attributes(self._place)
            members = (read_json(self._place, ROOT) or {})["consolidated_metadata"]["metadata"]
            self.variables = {name: _variable(name, node) for name, node in members.items()}
            self.height, self.width, self.channels = self.variables["frame"].shape
            self.wavelengths = self.whole("wavelength")
        self.basis = self.whole("basis") if "basis" in self.variables else None
        self.spectrum = self.variables["reflectance" if self.basis is None else "coefficients"]

    def whole(self, name: str) -> Array:
        """A variable of one chunk."""
        return self._chunk(self.variables[name], ()).copy()

    def codes(self, name: str, grid: Grid, bands: Array | slice = slice(None)) -> Array:
        """(rows, columns, bands) as they are stored."""
        variable = self.variables[name]
        depth = np.arange(math.prod(variable.shape[2:]))[bands].size
        out = np.empty((*grid.shape, depth), variable.dtype)

        def take(chunk: Array, top: int, left: int) -> None:
            rows, columns = (
                slice(*np.searchsorted(wanted, [start, start + size]))
                for wanted, start, size in zip(
                    (grid.rows, grid.columns), (top, left), chunk.shape, strict=False
                )
            )
            within = Grid(grid.rows[rows] - top, grid.columns[columns] - left)
            out[rows, columns] = within.pick(np.atleast_3d(chunk))[..., bands]

        self._visit(variable, grid, take)
        return out

    def decoded(self, name: str, codes: Array) -> Array:
        """Codes as float32 values, NaN where masked."""
        variable = self.variables[name]
        values: Array = codes * np.float32(variable.attributes.get("scale_factor", 1))
        values = values.astype(np.float32, copy=False)
        values += np.float32(variable.attributes.get("add_offset", 0))
        if variable.fill is not None:
            values[codes == variable.fill] = np.nan
        return values

    def reflectance(self, codes: Array) -> Array:
        values = self.decoded(self.spectrum.name, codes)
        return values if self.basis is None else values @ self.basis.astype(np.float32)

    def flags_anywhere(self, shape: tuple[int, int]) -> Array:
        """The flags of all the pixels in each cell, so that a lone one is not passed over."""
        parts = []

        def gather(chunk: Array, top: int, left: int) -> None:
            chunk, cells = chunk[: self.height - top, : self.width - left], []
            for axis, (start, size) in enumerate(((top, self.height), (left, self.width))):
                owners = (
                    (2 * (start + np.arange(chunk.shape[axis])) + 1) * shape[axis] // (2 * size)
                )
                touched, firsts = np.unique(owners, return_index=True)
                chunk = np.bitwise_or.reduceat(chunk, firsts, axis)
                cells.append(touched)
            parts.append((np.ix_(*cells), chunk))

        flags = np.zeros(shape, np.uint8)
        if any(self.attributes["flagged"].values()):
            everything = Grid(np.arange(self.height), np.arange(self.width))
            self._visit(self.variables["quality"], everything, gather)
        for cells, part in parts:
            flags[cells] |= part
        return flags

    def _visit(
        self, variable: Variable, grid: Grid, use: Callable[[Array, int, int], None]
    ) -> None:
        """Give `use` each chunk that holds a pixel of the grid, with its top and left."""
        high, wide = variable.chunks[:2]
        tiles = product(np.unique(grid.rows // high), np.unique(grid.columns // wide))

        def visit(tile: tuple[int, int]) -> None:
            use(self._chunk(variable, tile), tile[0] * high, tile[1] * wide)

        with ThreadPoolExecutor(_READERS) as pool:
            list(pool.map(visit, tiles))

    def _chunk(self, variable: Variable, index: tuple[int, ...]) -> Array:
        with _as_damage(self._place.url):
            return variable.read(self._place, index)


def _variable(name: str, node: dict[str, Any]) -> Variable:
    fill = node["attributes"].get("_FillValue")
    return Variable(
        name,
        tuple(node["dimension_names"]),
        tuple(node["shape"]),
        tuple(node["chunk_grid"]["configuration"]["chunk_shape"]),
        node["data_type"],
        math.nan if isinstance(fill, str) else fill,
        node["attributes"],
    )
