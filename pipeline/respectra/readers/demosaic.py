"""Bilinear demosaicing of one window of a sensor.

Each missing colour is the mean of its nearest photosites, so a result depends on neither the
window nor the scene, and stays linear in the light.
"""

import numpy as np

from respectra.arrays import Array
from respectra.kernels.compile import kernel

FILL = 65535
REACH = 2  # photosites that a window needs around it; the second only where a colour is sparse

# Any mean that includes this value lands above FILL, so saturation spreads with no test for it.
_SATURATED = np.float32(1e9)


@kernel
def level(codes: Array, black: Array, limit: Array, gain: float, zero: float, out: Array) -> None:
    """`(codes - black) * gain + zero` for (y, x) codes; rows of `black` and `limit` repeat."""
    scale, offset = np.float32(gain), np.float32(zero)
    for y in range(codes.shape[0]):
        row, result = codes[y], out[y]
        floor, ceiling = black[y % black.shape[0]], limit[y % limit.shape[0]]
        for x in range(row.size):
            code = np.float32(row[x])
            value = (code - floor[x]) * scale + offset
            result[x] = _SATURATED if code >= ceiling[x] else value


@kernel
def _to_code(value: np.float32) -> np.uint16:
    return np.uint16(np.int32(np.rint(min(max(value, np.float32(0)), np.float32(FILL)))))


@kernel
def _bayer(sites: Array, colours: Array, top: int, left: int, out: Array) -> None:
    """Fill `out` from `sites[top:, left:]`, but for pixels on the rim of `sites`."""
    first, last = max(left, 1), min(left + out.shape[1], sites.shape[1] - 1)
    count = max(last - first, 0)
    half, quarter = np.float32(0.5), np.float32(0.25)
    planes = np.empty((3, count), np.uint16)
    red, green, blue = planes[0], planes[1], planes[2]
    for y in range(max(top, 1), min(top + out.shape[0], sites.shape[0] - 1)):
        above, here = sites[y - 1][first - 1 :], sites[y][first - 1 :]
        below = sites[y + 1][first - 1 :]
        green_parity = 0 if colours[y % 2, first % 2] == 1 else 1
        own = colours[y % 2, (first + 1 - green_parity) % 2]
        this_row, other_row = planes[own], planes[2 - own]
        for x in range(count):
            centre = here[x + 1]
            across, along = here[x] + here[x + 2], above[x + 1] + below[x + 1]
            corners = (above[x] + above[x + 2]) + (below[x] + below[x + 2])
            on_green = (x & 1) == green_parity
            this_row[x] = _to_code(across * half if on_green else centre)
            green[x] = _to_code(centre if on_green else (across + along) * quarter)
            other_row[x] = _to_code(along * half if on_green else corners * quarter)
        result = out[y - top].reshape(-1)[3 * (first - left) :]
        for x in range(count):
            result[3 * x] = red[x]
            result[3 * x + 1] = green[x]
            result[3 * x + 2] = blue[x]


@kernel
def _any_pattern(
    sites: Array, colours: Array, top: int, left: int, rim_only: bool, out: Array
) -> None:
    """Like `_bayer` for any filter; `colours` holds one period of rows, as wide as `sites`."""
    height, width = sites.shape
    channels = out.shape[2]
    sums, weights = np.empty(channels, np.float32), np.empty(channels, np.float32)
    row_of = np.arange(height) % colours.shape[0]
    for y in range(top, top + out.shape[0]):
        inner_row = rim_only and 0 < y < height - 1
        for x in range(left, left + out.shape[1]):
            if inner_row and 0 < x < width - 1:
                continue
            for reach in range(1, REACH + 1):
                for channel in range(channels):
                    sums[channel] = weights[channel] = 0
                for j in range(max(y - reach, 0), min(y + reach + 1, height)):
                    for i in range(max(x - reach, 0), min(x + reach + 1, width)):
                        weight = np.float32(2 if j == y or i == x else 1)
                        colour = colours[row_of[j], i]
                        sums[colour] += weight * sites[j, i]
                        weights[colour] += weight
                complete = True
                for channel in range(channels):
                    if weights[channel] == 0:
                        complete = False
                        out[y - top, x - left, channel] = FILL
                    elif reach == 1 or out[y - top, x - left, channel] == FILL:
                        mean = sums[channel] / weights[channel]
                        out[y - top, x - left, channel] = _to_code(mean)
                if complete:
                    break
            out[y - top, x - left, colours[row_of[y], x]] = _to_code(sites[y, x])


def demosaic(sites: Array, colours: Array, rows: slice, columns: slice, channels: int) -> Array:
    """uint16 (y, x, channel) for `sites[rows, columns]`, FILL wherever saturation reached.

    `sites` comes from `level`, and extends REACH past the window unless the sensor ends there.
    `colours` gives each site's channel, over one period of rows.
    """
    out = np.empty((rows.stop - rows.start, columns.stop - columns.start, channels), np.uint16)
    corner = colours[:, :2].tolist()
    is_bayer = corner in ([[0, 1], [1, 2]], [[2, 1], [1, 0]], [[1, 0], [2, 1]], [[1, 2], [0, 1]])
    is_bayer = is_bayer and channels == 3 and np.array_equal(colours[:, 2:], colours[:, :-2])
    if is_bayer:
        _bayer(sites, colours, rows.start, columns.start, out)
    on_rim = 0 in (rows.start, columns.start, len(sites) - rows.stop, sites.shape[1] - columns.stop)
    if on_rim or not is_bayer:
        _any_pattern(sites, colours, rows.start, columns.start, is_bayer, out)
    return out


def to_codes(sites: Array) -> Array:
    """Levelled values that need no demosaicing, as uint16."""
    codes: Array = np.rint(np.clip(sites, 0, FILL)).astype(np.uint16)
    return codes
