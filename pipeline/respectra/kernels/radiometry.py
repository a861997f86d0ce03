"""Codes to responses: mask, subtract the dark, divide by the white, and flag."""

import numpy as np

from respectra.arrays import Array
from respectra.kernels.blend import INT16_FILL, OUTSIDE, UNREPRESENTABLE
from respectra.kernels.compile import kernel
from respectra.quality import Quality

UINT16_FILL = 65535

_SATURATED = np.uint8(Quality.SATURATED)
_TOO_DARK = np.uint8(Quality.TOO_DARK)
_NO_DATA = np.uint8(Quality.NO_DATA)
_OUTSIDE_PRIOR = np.uint8(Quality.OUTSIDE_PRIOR)
_OUT_OF_RANGE = np.uint8(Quality.OUT_OF_RANGE)
_WEAK_REFERENCE = np.uint8(Quality.WEAK_REFERENCE)
_CLEAN = np.uint8(0)
_NAN = np.float32(np.nan)


@kernel
def _merge_bands(marks: Array, bands: int, quality: Array) -> None:
    if bands == 3:  # a constant stride lets the compiler use shuffles
        for x in range(quality.size):
            quality[x] |= marks[3 * x] | marks[3 * x + 1] | marks[3 * x + 2]
    else:
        for x in range(quality.size):
            merged, pixel = _CLEAN, marks[x * bands : (x + 1) * bands]
            for band in range(bands):
                merged = np.uint8(merged | pixel[band])
            quality[x] |= merged


@kernel
def balance(
    codes: Array,
    levels: Array,
    masked_flag: int,
    dark: Array,
    white: Array,
    out: Array,
    quality: Array,
) -> None:
    """out = (value - dark) / white, NaN where unknown, for arrays of (rows, columns * bands).

    `dark` and `white` have one row or all of them, with NaN where they cannot be used. `levels`
    holds the encoding's scale, offset and fill, the saturation level, and the signal and the
    response below which a pixel is too dark.
    """
    scale, offset, fill, saturation = levels[0], levels[1], levels[2], levels[3]
    least_signal, least_response = levels[4], levels[5]
    masked = np.uint8(masked_flag)
    rows, length = codes.shape
    marks = np.empty(length, np.uint8)
    for y in range(rows):
        line, response = codes[y], out[y]
        floor, span = dark[y % dark.shape[0]], white[y % white.shape[0]]
        for i in range(length):
            code = np.float32(line[i])
            value = code * scale + offset
            signal = value - floor[i]
            ratio = signal / span[i]
            mark = _WEAK_REFERENCE if ratio != ratio else _CLEAN
            mark = _SATURATED if value >= saturation else mark
            mark = masked if (code == fill) | (code != code) else mark
            response[i] = ratio if mark == _CLEAN else _NAN
            # The bit is set for a band with light in it, and inverted once the bands are merged.
            lit = ((signal > least_signal) & (ratio > least_response)) | (mark == _SATURATED)
            marks[i] = mark | (_TOO_DARK if lit else _CLEAN)
        flags = quality[y]
        flags[:] = 0
        _merge_bands(marks, length // flags.size, flags)
        for x in range(flags.size):
            flags[x] = flags[x] ^ _TOO_DARK if flags[x] <= _TOO_DARK else flags[x] & ~_TOO_DARK


@kernel
def round_bands(responses: Array, gain: np.float32, out: Array, quality: Array) -> None:
    """A cube's responses as int16 codes, masking band by band what is unknown or does not fit."""
    rows, length = responses.shape
    marks = np.empty(length, np.uint8)
    for y in range(rows):
        line, codes = responses[y], out[y]
        for i in range(length):
            value = np.rint(line[i] * gain)
            size = abs(value)
            codes[i] = np.int32(value if size <= np.float32(32767) else np.float32(INT16_FILL))
            marks[i] = _OUT_OF_RANGE if size > np.float32(32767) else _CLEAN
        _merge_bands(marks, length // quality.shape[1], quality[y])


@kernel
def finish_estimate(
    responses: Array,
    spread: Array,
    marks: Array,
    floor: np.float32,
    doubt: Array,
    quality: Array,
    uncertainty: Array,
) -> None:
    """Add the lookup's flags to `quality`, and the light's part to the uncertainty.

    `doubt` is that part per unit of mean response, and is overwritten. All are in codes.
    """
    channels, flat = responses.shape[1], responses.reshape(-1)
    if channels == 3:
        for i in range(doubt.size):
            doubt[i] *= (flat[3 * i] + flat[3 * i + 1] + flat[3 * i + 2]) * np.float32(1 / 3)
    else:
        for i in range(doubt.size):
            doubt[i] *= responses[i].mean()
    for i in range(spread.size):
        flags = quality[i]
        known = (flags & ~_TOO_DARK) == 0
        overflowed = (marks[i] & UNREPRESENTABLE) != 0
        strange = ((marks[i] & OUTSIDE) != 0) & (flags == 0)  # noise alone has no colour
        added = _OUT_OF_RANGE if known & overflowed else (_OUTSIDE_PRIOR if strange else _CLEAN)
        quality[i] = flags | added
        own = spread[i] + floor
        total = np.ceil(np.sqrt(own * own + doubt[i] * doubt[i]))
        usable = (total < np.float32(UINT16_FILL)) & ~overflowed
        uncertainty[i] = np.int32(total if usable else np.float32(UINT16_FILL))


@kernel
def raise_peaks(codes: Array, fill: np.float32, peaks: Array) -> None:
    """Raise peaks (columns * bands) to the largest unmasked code of any row."""
    for y in range(codes.shape[0]):
        line = codes[y]
        for i in range(line.size):
            code = np.float32(line[i])
            peaks[i] = code if (code > peaks[i]) & (code != fill) else peaks[i]
