"""One variable of a store, with the labels that every export carries, a tile at a time."""

from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import accumulate, pairwise
from typing import TYPE_CHECKING, Any

import numpy as np

from respectra.arrays import Array
from respectra.errors import SettingsError

if TYPE_CHECKING:
    import xarray

Window = tuple[slice, slice]
_READ_AHEAD = 1


class Layer:
    """Values are (y, x, band): float32 with NaN where masked, or the flags' own integers."""

    def __init__(self, dataset: "xarray.Dataset", variable: str = "reflectance") -> None:
        images = [str(name) for name, data in dataset.items() if data.dims[:2] == ("y", "x")]
        if variable not in images:
            raise SettingsError(
                f"the store has no image {variable!r}; choose from {', '.join(sorted(images))}"
            )
        data = dataset[variable]
        self.name, self._data = variable, data.variable
        self.shape: tuple[int, int, int] = (*data.shape[:2], data.shape[2] if data.ndim > 2 else 1)  # type: ignore[assignment]
        self.dtype = np.dtype(np.uint8 if variable == "quality" else np.float32)
        # A cube's frame has the bands of its reflectance; a camera's has its channels.
        measured = variable == "frame" and dataset.attrs.get("spectrum") == "measured"
        measured = measured and dataset.sizes["wavelength"] == self.shape[2]
        spectral = measured or "wavelength" in data.dims
        self.wavelengths, self.widths = (
            [float(str(value)) for value in dataset[name].to_numpy()]
            if spectral and name in dataset.coords
            else None
            for name in ("wavelength", "fwhm")
        )
        self.is_reflectance = variable == "reflectance"
        self.scale = str(dataset.attrs.get("scale", "")) if self.is_reflectance else ""
        self.crs: str | None = dataset.attrs.get("crs")
        self.transform = tuple(map(float, dataset.attrs.get("transform") or ())) or None

    def windows(self, within: Window | None = None) -> list[Window]:
        """The store's chunks in row-major order, cut to `within`."""
        chunks = self._data.chunks or [(size,) for size in self.shape]
        spans = []
        for sizes, bound in zip(chunks, within or map(slice, (0, 0), self.shape), strict=False):
            edges = pairwise(accumulate(sizes, initial=0))
            cut = (slice(max(start, bound.start), min(stop, bound.stop)) for start, stop in edges)
            spans.append([span for span in cut if span.start < span.stop])
        return [(rows, columns) for rows in spans[0] for columns in spans[1]]

    def read(self, window: Window) -> Array:
        values = self._data[window].compute(scheduler="synchronous").to_numpy()
        return np.ascontiguousarray(np.atleast_3d(values), self.dtype)

    def tiles(self, windows: Iterable[Window] | None = None) -> Iterator[tuple[Window, Array]]:
        """Each window with its values. The next is decoded while the caller writes this one."""
        pending: deque[tuple[Window, Future[Any]]] = deque()
        with ThreadPoolExecutor(_READ_AHEAD) as pool:
            for window in self.windows() if windows is None else windows:
                pending.append((window, pool.submit(self.read, window)))
                if len(pending) > _READ_AHEAD:
                    yield pending[0][0], pending.popleft()[1].result()
            while pending:
                yield pending[0][0], pending.popleft()[1].result()
