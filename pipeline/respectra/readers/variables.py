"""The cube among the named arrays of a MATLAB, HDF5, NetCDF, NumPy or Zarr file."""

import math
import re
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from respectra.arrays import Array
from respectra.errors import InputError
from respectra.readers.cube import Cube, Sliceable, windows_of
from respectra.readers.fields import Fields, key_of, numbers, text
from respectra.readers.limits import MAX_BANDS, check_block, check_expansion, check_shape
from respectra.readers.source import Hints

_WAVELENGTHS = re.compile(r"wa?ve? ?l|lambda|^(wl|wvl?|waves?|bands?|nm)s?\b|band ?cent")
_NOT_WAVELENGTHS = re.compile(r"fwhm|width|unit|good|bad|flag|mask")
_WIDTHS = re.compile(r"fwhm|band ?widths?$")
_ROWS = re.compile(r"y|rows?|lines?|lat(itude)?|northing|downtrack|along ?track")
_COLUMNS = re.compile(r"x|col(umn)?s?|samples?|lon(gitude)?|easting|cross ?track")


@dataclass(frozen=True)
class Variable:
    name: str  # with slashes between groups
    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    data: Sliceable
    attributes: dict[str, Any] = field(default_factory=dict)
    dimensions: tuple[str, ...] = ()
    chunks: tuple[int, ...] | None = None  # where it is compressed in pieces

    @property
    def key(self) -> str:
        return key_of(self.name.rpartition("/")[2])

    @property
    def fields(self) -> Fields:
        return _as_fields(self.attributes)

    def is_vector(self, *lengths: int) -> bool:
        size = math.prod(self.shape)
        return size in lengths and size == max(self.shape, default=1)

    def values(self) -> Array:
        """All of a small variable, unpacked."""
        stored = np.ravel(self.data[(slice(None),) * len(self.shape)])
        # By way of text, a float32 keeps the decimal that was meant: 400.1, not 400.100006.
        values: Array = stored.astype(str).astype(float)
        scale, offset = (numbers(self.fields, key) for key in ("scale factor", "add offset"))
        return values * (1 if scale is None else scale) + (0 if offset is None else offset)


class ColumnMajor:
    """An array whose axes are stored in reverse, as MATLAB and Fortran do."""

    def __init__(self, stored: Sliceable) -> None:
        self._stored = stored

    def __getitem__(self, window: tuple[slice, ...]) -> Array:
        return np.asarray(self._stored[window[::-1]]).T


def cube_among(
    format: str, variables: list[Variable], attributes: dict[str, Any], stored: int, hints: Hints
) -> Cube:
    """`attributes` are the file's own, and `stored` is its size in bytes."""
    numeric = [variable for variable in variables if variable.dtype.kind in "iuf"]
    chosen = _choose(numeric, hints.variable)
    for variable in numeric:
        if variable.chunks:
            check_block(math.prod(variable.chunks) * variable.dtype.itemsize)
    others = [variable for variable in numeric if variable is not chosen]
    fields = _translated(chosen, {**_as_fields(attributes), **chosen.fields})
    notes: list[str] = []
    if "wavelength" not in fields and "wavelengths" not in fields:
        fields.update(_wavelengths(chosen, others, hints, notes))
    listed = numbers(fields, "wavelength" if "wavelength" in fields else "wavelengths")
    count = len(hints.wavelengths or ()) if listed is None else len(listed)
    axes = _axes(chosen, count, notes)
    height, width, bands = (chosen.shape[axes.index(a)] if a in axes else 1 for a in "yxb")
    check_shape(height, width, bands)
    check_expansion(height * width * bands * chosen.dtype.itemsize, stored)
    for variable in others:
        if variable.is_vector(bands) and _WIDTHS.search(variable.key):
            fields.setdefault("fwhm", variable.values())
        elif variable.is_vector(bands) and variable.key in ("bbl", "good wavelengths"):
            fields.setdefault("bbl", variable.values())

    window = windows_of(chosen.data, axes)
    cube = Cube(format, (height, width, bands), chosen.dtype, window, fields, notes)
    if chosen.chunks:
        cube.block = (chosen.chunks[axes.index("y")], chosen.chunks[axes.index("x")])
        cube.block_bands = chosen.chunks[axes.index("b")] if "b" in axes else None
    elif axes.strip("1")[0 if isinstance(chosen.data, ColumnMajor) else -1] == "y":
        cube.block = (height, 1)
    _place(cube, chosen, axes, variables)
    return cube


def _as_fields(attributes: dict[str, Any]) -> Fields:
    fields = {}
    for name, value in attributes.items():
        if isinstance(value, np.ndarray) and value.size == 1:
            value = value.item()
        fields[key_of(name)] = value.decode(errors="replace") if isinstance(value, bytes) else value
    return fields


def _listing(variables: list[Variable]) -> str:
    names = [f"{v.name!r} ({' x '.join(map(str, v.shape))})" for v in variables[:12]]
    return ", ".join(names) + (", ..." if len(variables) > 12 else "") or "no numeric array"


def _choose(variables: list[Variable], name: str | None) -> Variable:
    def is_image(variable: Variable) -> bool:
        return len(variable.shape) >= 2 and sum(size != 1 for size in variable.shape) <= 3

    images = [variable for variable in variables if is_image(variable)]
    cubes = [variable for variable in images if len(variable.shape) >= 3]
    planes = [variable for variable in images if min(variable.shape) > 1]
    # Beside wavelengths, a lone matrix is a table of spectra rather than one band.
    alone = len(planes) == 1 and not cubes and not any(map(_names_wavelengths, variables))
    if (alone and name is None) or (images and not images[0].name):
        return planes[0] if alone else images[0]
    if name is not None:
        path = name.strip("/")
        found = [v for v in images if path in (v.name, v.name.replace("/", "."))]
        found = found or [v for v in images if v.name.endswith(f"/{path}")]
        if len(found) != 1:
            raise InputError(
                f"has no one image named {name!r}; choose with --variable from {_listing(images)}"
            )
        return found[0]
    if not cubes:
        raise InputError(
            f"holds no array of rows, columns and bands, only {_listing(variables)}; save the "
            "cube with three axes"
        )
    lengths = {math.prod(v.shape) for v in variables if _names_wavelengths(v) and len(v.shape) < 3}
    spectral = [cube for cube in cubes if lengths & set(cube.shape)] or cubes
    if len(spectral) > 1:
        raise InputError(f"holds several cubes: {_listing(spectral)}; choose one with --variable")
    return spectral[0]


def _names_wavelengths(variable: Variable) -> bool:
    return bool(_WAVELENGTHS.search(variable.key)) and not _NOT_WAVELENGTHS.search(variable.key)


def _translated(variable: Variable, fields: Fields) -> Fields:
    """CF's attributes under ENVI's names."""
    if "Scale_Factor" in variable.attributes and "Data_Ignore_Value" in variable.attributes:
        fields["reflectance scale factor"] = fields.pop("scale factor")  # NEON's, which divides
    for cf, envi in (("scale factor", "data gain values"), ("add offset", "data offset values")):
        if cf in fields:
            fields[envi] = fields[cf]
    keys = ("fillvalue", "missing value", "nodata", "data ignore value")
    masked = [values for key in keys if (values := numbers(fields, key)) is not None]
    if masked:
        fields["data ignore value"] = np.concatenate(masked)
    if "valid min" in fields or "valid max" in fields:
        fields["valid range"] = [fields.get("valid min", -np.inf), fields.get("valid max", np.inf)]

    # A name settles the kind only where the numbers need no scale that the file leaves out.
    has_scale = variable.dtype.kind == "f" or "data gain values" in fields
    named = f"{variable.key} {text(fields, 'standard name')}".split()
    units = text(fields, "units")
    if "reflectance" in (named[-1:] + named[:1]) and len(variable.key.split()) == 1:
        if units in ("%", "percent"):
            fields.setdefault("reflectance scale factor", 100)
        elif has_scale and units in ("", "1", "unitless", "dimensionless"):
            fields["units"] = "reflectance"
    elif variable.key == "radiance" and not units:
        fields["units"] = "radiance"
    return fields


def _wavelengths(cube: Variable, others: list[Variable], hints: Hints, notes: list[str]) -> Fields:
    lengths = [size for size in cube.shape if 1 < size <= MAX_BANDS]
    vectors = [(v, v.values()) for v in others if v.is_vector(*lengths)]
    vectors = [(v, values) for v, values in vectors if values[0] not in (0, 1) or values[1] % 1]
    found = [(v, values) for v, values in vectors if _names_wavelengths(v)]
    if not found and not hints.wavelengths:
        found = [pair for pair in vectors if _looks_like_wavelengths(*pair, cube)]
        notes += [f"The variable {v.name!r} is taken to hold the wavelengths." for v, _ in found]
    group = cube.name.rpartition("/")[0]
    found = [pair for pair in found if pair[0].name.rpartition("/")[0] == group] or found
    if any(not np.array_equal(values, found[0][1]) for _, values in found):
        if hints.wavelengths:
            return {}
        raise InputError(
            f"has several lists that may be its wavelengths: {_listing([v for v, _ in found])}; "
            "give the right ones with --band-wavelengths"
        )
    if not found:
        misfits = [v for v in others if v.key.startswith("wav") and _names_wavelengths(v)]
        if misfits and not hints.wavelengths and not any(v.is_vector(*cube.shape) for v in misfits):
            notes.append(f"The wavelengths {_listing(misfits)} fit no axis and are not used.")
        return {}
    variable, values = found[0]
    unit = text(variable.fields, "units", "unit")
    return {"wavelength": values, **({"wavelength units": unit} if unit else {})}


def _looks_like_wavelengths(variable: Variable, values: Array, cube: Variable) -> bool:
    spatial = _ROWS.fullmatch(variable.key) or _COLUMNS.fullmatch(variable.key)
    steps = np.diff(values)
    in_range = any(values.min() * unit >= 300 and values.max() * unit <= 2600 for unit in (1, 1e3))
    ordered = (steps > 0).all() or (steps < 0).all()
    return bool(not spatial and len(values) == cube.shape[-1] > 3 and in_range and ordered)


def _axes(variable: Variable, bands: int, notes: list[str]) -> str:
    """A letter for each axis: y, x, b, or 1 for a spare one."""
    shape = variable.shape
    spare = [axis for axis, size in enumerate(shape) if size == 1][: max(len(shape) - 3, 0)]
    free = [axis for axis in range(len(shape)) if axis not in spare]
    names = dict(enumerate(map(key_of, variable.dimensions)))
    letters = dict.fromkeys(spare, "1")
    if len(free) == 3:
        last_first = [free[2], free[0], free[1]]
        unplaced = [
            axis
            for axis in last_first
            if not (_ROWS.fullmatch(names.get(axis, "")) or _COLUMNS.fullmatch(names.get(axis, "")))
        ] or last_first
        named = [a for a in unplaced if re.search(r"band|channel|wav|spectr", names.get(a, ""))]
        fitting = named or [axis for axis in unplaced if shape[axis] == bands] or unplaced
        if len(fitting) > 1:
            notes.append(
                "The file does not say which axis is the bands; the last that fits is taken."
            )
        letters[fitting[0]] = "b"
        free.remove(fitting[0])
    if _COLUMNS.fullmatch(names.get(free[0], "")) and _ROWS.fullmatch(names.get(free[1], "")):
        free.reverse()
    letters.update(zip(free, "yx", strict=True))
    return "".join(letters[axis] for axis in range(len(shape)))


def _place(cube: Cube, chosen: Variable, axes: str, variables: list[Variable]) -> None:
    """The CRS and transform, from CF's grid mapping or from attributes of those names."""
    by_key = {variable.key: variable for variable in variables}
    mapping = by_key.get(key_of(text(cube.fields, "grid mapping") or "spatial ref"))
    fields = {**cube.fields, **(mapping.fields if mapping else {})}
    stated = (fields.get(key) for key in ("crs wkt", "spatial ref", "crs"))
    cube.crs = next((wkt for wkt in stated if isinstance(wkt, str) and "[" in wkt), None)

    names = dict(zip(axes, map(key_of, chosen.dimensions), strict=False))
    y, x = by_key.get(names.get("y", "")), by_key.get(names.get("x", ""))
    height, width = cube.shape[:2]
    if (
        cube.crs
        and y
        and x
        and y.is_vector(height)
        and x.is_vector(width)
        and min(height, width) > 1
    ):
        (top, down), (left, across) = _even_grid(y.values()), _even_grid(x.values())
        if down and across:
            cube.transform = (across, 0.0, left, 0.0, down, top)
            return
    for key, order in (("transform", [0, 1, 2, 3, 4, 5]), ("geotransform", [1, 2, 0, 4, 5, 3])):
        values = None
        if key in by_key and by_key[key].is_vector(6):  # MATLAB has no attributes
            values = by_key[key].values()
        elif cube.crs or not isinstance(fields.get(key), str):
            values = numbers(fields, key)
        if values is not None and values.size in (6, 9) and np.isfinite(values).all():
            cube.transform = tuple(values[order].tolist())


def _even_grid(centres: Array) -> tuple[float, float]:
    """The first edge and the step, which is 0 where the centres are uneven."""
    step = float(centres[-1] - centres[0]) / (len(centres) - 1)
    even = np.allclose(np.diff(centres), step, rtol=0.01, atol=0)
    return float(centres[0]) - step / 2, step if even else 0.0
