"""Loads the fitted parameter files that ship beside this module."""

from functools import cache
from pathlib import Path

import numpy as np

from respectra.arrays import Array

FOLDER = Path(__file__).parent


@cache
def load_prior(name: str) -> dict[str, Array]:
    """The arrays of `<name>.npz`, shared between callers and so read-only."""
    with np.load(FOLDER / f"{name}.npz") as archive:
        arrays = dict(archive)
    for array in arrays.values():
        array.flags.writeable = False
    return arrays
