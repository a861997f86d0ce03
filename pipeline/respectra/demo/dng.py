"""A small DNG writer, for frames whose truth is known."""

from collections.abc import Sequence
from fractions import Fraction
from pathlib import Path
from typing import Any

import numpy as np
import tifffile
from numpy.typing import ArrayLike

_BYTE, _TEXT, _SHORT, _LONG, _RATIONAL, _SIGNED_RATIONAL = 1, 2, 3, 4, 5, 10
_COLOURS = "RGBCMYW"  # in the order of TIFF/EP's colour codes
_D65 = 21

Tag = tuple[int, int, int, Any]  # code, TIFF type, count, value


def write_dng(
    path: str | Path,
    mosaic: ArrayLike,
    *,
    pattern: str = "RGGB",
    black: ArrayLike = 0,
    white: int = 65535,
    xyz_to_camera: ArrayLike | None = None,
    orientation: int = 1,
    active_area: tuple[int, int, int, int] | None = None,
    shutter: float | None = None,
    iso: int | None = None,
    aperture: float | None = None,
    model: str = "respectra simulated camera",
    tags: Sequence[Tag] = (),
) -> Path:
    """Write sensor codes, (y, x) under a colour filter or (y, x, channel) for a linear DNG.

    `pattern` is a square of colour letters, row by row. `black` is one level, a (rows, columns)
    pattern, or one per channel of a linear DNG. `active_area` is top, left, bottom, right, and
    `tags` add to or replace what is written. LibRaw opens nothing under 22 pixels a side.
    """
    codes = np.asarray(mosaic, dtype=np.uint16)
    levels = np.asarray(black, dtype=float)
    written: list[Tag] = [
        (271, _TEXT, 0, "respectra"),
        (272, _TEXT, 0, model),
        (274, _SHORT, 1, orientation),
        (50706, _BYTE, 4, (1, 4, 0, 0)),
        (50708, _TEXT, 0, model),
    ]
    if codes.ndim == 2:
        planes, levels = 1, np.atleast_2d(levels)
        written += [*_filter_tags(pattern), (50713, _SHORT, 2, levels.shape)]
    else:
        planes = codes.shape[2]
        levels = np.broadcast_to(levels, planes)
    written += [rational_tag(50714, levels), (50717, _LONG, planes, (white,) * planes)]
    if xyz_to_camera is not None:
        written += [rational_tag(50721, xyz_to_camera, signed=True), (50778, _SHORT, 1, _D65)]
    if active_area:
        written.append((50829, _LONG, 4, active_area))
    if shutter:
        written.append(rational_tag(33434, shutter))
    if aperture:
        written.append(rational_tag(33437, aperture))
    if iso:
        written.append((34855, _SHORT, 1, iso))
    tifffile.imwrite(
        path,
        codes,
        photometric="cfa" if codes.ndim == 2 else "linear_raw",
        planarconfig=None if codes.ndim == 2 else "contig",
        extratags=[(*tag, True) for tag in {tag[0]: tag for tag in (*written, *tags)}.values()],
        metadata=None,
        software="respectra",
    )
    return Path(path)


def rational_tag(code: int, values: ArrayLike, *, signed: bool = False) -> Tag:
    """A tag that holds numbers as fractions."""
    fractions = [Fraction(float(value)).limit_denominator(50_000) for value in np.ravel(values)]
    terms = [term for fraction in fractions for term in fraction.as_integer_ratio()]
    return code, _SIGNED_RATIONAL if signed else _RATIONAL, len(fractions), terms


def _filter_tags(pattern: str) -> list[Tag]:
    colours = [_COLOURS.index(letter) for letter in pattern]
    planes = sorted(set(colours))
    side = round(len(colours) ** 0.5)
    return [
        (33421, _SHORT, 2, (side, side)),
        (33422, _BYTE, len(colours), colours),
        (50710, _BYTE, len(planes), planes),
    ]
