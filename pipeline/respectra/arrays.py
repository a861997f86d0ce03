"""The one array annotation that the source uses; shapes and dtypes are in the docstrings."""

from typing import Any

from numpy.typing import NDArray

Array = NDArray[Any]
