"""Which keys of a store are respectra's own, and whether they are all there."""

import re
from typing import Any

ROOT = "zarr.json"
VARIABLES = (
    "frame",
    "reflectance",
    "coefficients",
    "basis",
    "illuminant",
    "shot_illuminant",
    "light_confidence",
    "uncertainty",
    "quality",
    "wavelength",
    "fwhm",
    "y",
    "x",
    "block_y",
    "block_x",
    "spatial_ref",
)
_OWN = re.compile(rf"zarr\.json|(?:{'|'.join(VARIABLES)})/(?:zarr\.json|c(?:/\d+)*)")


def is_own_key(key: str) -> bool:
    return _OWN.fullmatch(key) is not None


def inventory(sizes: dict[str, int]) -> dict[str, dict[str, int]]:
    """The number of chunks of each variable, and their total size."""
    totals: dict[str, dict[str, int]] = {}
    for key, size in sizes.items():
        if is_own_key(key) and not key.endswith(ROOT):
            total = totals.setdefault(key.partition("/")[0], {"chunks": 0, "bytes": 0})
            total["chunks"] += 1
            total["bytes"] += size
    return dict(sorted(totals.items()))


def damage(attributes: dict[str, Any], sizes: dict[str, int]) -> str | None:
    """What has happened to a store since it was published. Zarr reads a lost chunk as fill."""
    found = inventory(sizes)
    for name, written in attributes["inventory"].items():
        present = found.get(name, {"chunks": 0, "bytes": 0})
        if f"{name}/{ROOT}" not in sizes:
            return f"{name} has lost its metadata"
        for unit in ("chunks", "bytes"):
            if present[unit] != written[unit]:
                return f"{name} has {present[unit]} {unit} where {written[unit]} were written"
    return None
