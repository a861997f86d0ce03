"""Numba loops over pixels: serial and without the GIL, so that Dask owns the cores."""
