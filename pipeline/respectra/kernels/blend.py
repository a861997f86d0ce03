"""The inner loops of a table lookup: find each pixel's rows and weights, then add the rows up.

They share one file because Numba's cache does not notice a change to a helper in another.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from respectra.arrays import Array
from respectra.kernels.compile import kernel

LANES = 32  # 31 bands and the uncertainty fill four AVX2 registers
BATCH = 256  # pixels whose rows and weights stay in the first-level cache
INT16_FILL = -32768
OUTSIDE = 1
UNREPRESENTABLE = 2

_LARGEST = np.float32(1e30)  # leaves room for the sums, so that finite input stays finite
_ZERO, _ONE = np.float32(0), np.float32(1)
_FLOATS = ir.VectorType(ir.FloatType(), LANES)


def _splat(builder: Any, value: Any) -> Any:
    first = builder.insert_element(_FLOATS(ir.Undefined), value, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), LANES)(None))


def _round_to_int16(builder: Any, values: Any) -> tuple[Any, Any]:
    """The nearest codes, and whether all of them fit; NaN does not."""
    module = builder.module
    fabs = cgutils.get_or_insert_function(
        module, ir.FunctionType(_FLOATS, [_FLOATS]), f"llvm.fabs.v{LANES}f32"
    )
    beyond = builder.fcmp_unordered(">", builder.call(fabs, [values]), _FLOATS([32767.0] * LANES))
    fits = builder.icmp_unsigned(
        "==", builder.bitcast(beyond, ir.IntType(LANES)), ir.IntType(LANES)(0)
    )
    # Adding 1.5 * 2**23 leaves the rounded integer in the low bits of the mantissa.
    shifted = builder.fadd(values, _FLOATS([12582912.0] * LANES))
    bits = builder.bitcast(shifted, ir.VectorType(ir.IntType(32), LANES))
    return builder.trunc(bits, ir.VectorType(ir.IntType(16), LANES)), fits


@intrinsic  # type: ignore[untyped-decorator]
def _add_rows(
    _: Any,
    rows: Any,
    column: Any,
    starts: Any,
    weights: Any,
    pixel: Any,
    terms: Any,
    out: Any,
    at: Any,
) -> Any:
    """Write one pixel's weighted sum of rows to out[at:at + LANES]; return (last lane, fits).

    LLVM does not keep so wide a sum in registers unless it is written as one vector.
    """
    result = types.Tuple((types.float32, types.boolean))

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        def address(position: int, offset: Any) -> Any:
            array = context.make_array(signature.args[position])
            return builder.gep(array(context, builder, arguments[position]).data, [offset])

        first_column, pixel_index, term_count, out_index = (arguments[i] for i in (1, 4, 5, 7))
        total = cgutils.alloca_once_value(builder, _FLOATS(None))
        with cgutils.for_range(builder, term_count) as loop:
            slot = builder.add(builder.mul(loop.index, loop.index.type(BATCH)), pixel_index)
            start = builder.sext(builder.load(address(2, slot)), first_column.type)
            row_address = address(0, builder.add(start, first_column))
            row = builder.load(builder.bitcast(row_address, _FLOATS.as_pointer()), align=4)
            weight = _splat(builder, builder.load(address(3, slot)))
            product = builder.fmul(row, weight, flags=["contract"])
            builder.store(builder.fadd(builder.load(total), product, flags=["contract"]), total)
        values, fits = builder.load(total), cgutils.true_bit
        last = builder.extract_element(values, ir.IntType(32)(LANES - 1))
        if signature.args[6].dtype == types.int16:
            values, fits = _round_to_int16(builder, values)
        target = builder.bitcast(address(6, out_index), values.type.as_pointer())
        builder.store(values, target, align=2)
        return context.make_tuple(builder, result, (last, fits))

    index = types.intp
    return result(rows, index, starts, weights, index, index, out, index), generate


@kernel
def _split_channels(responses: Array, planes: Array) -> None:
    count, channels = responses.shape
    flat = responses.reshape(-1)
    if channels == 3:  # a constant stride lets the compiler use shuffles
        for i in range(count):
            planes[0, i] = flat[3 * i]
            planes[1, i] = flat[3 * i + 1]
            planes[2, i] = flat[3 * i + 2]
    else:
        for i in range(count):
            for channel in range(channels):
                planes[channel, i] = responses[i, channel]
    values = planes.reshape(-1)
    for i in range(values.size):
        value = values[i]
        bounded = _LARGEST if value > _LARGEST else value
        values[i] = (-_LARGEST if bounded < -_LARGEST else bounded) + (value - value)  # inf is NaN


@kernel
def _project(planes: Array, direction: Array, out: Array) -> None:
    """out = direction[:-1] @ planes + direction[-1]"""
    constant, first = direction[-1], direction[0]
    for i in range(BATCH):
        out[i] = constant + first * planes[0, i]
    for channel in range(1, planes.shape[0]):
        factor = direction[channel]
        for i in range(BATCH):
            out[i] += factor * planes[channel, i]


@kernel
def _locate(
    position: Array, scale: Array, origin: float, side: int, step: int, cell: Array, off: Array
) -> None:
    """Turn one scaled grid coordinate into a fraction of its cell, and add to the cell's index."""
    last = np.float32(side - 1)
    for i in range(BATCH):
        exact = position[i] / scale[i] + origin
        held = exact if exact > _ZERO else _ZERO
        held = held if held < last else last
        off[i] |= np.int32((held != exact) | (scale[i] <= _ZERO))
        lower = np.floor(held if held < last else last - _ONE)
        cell[i] += np.int32(lower * np.float32(step))
        position[i] = held - lower


@kernel
def _walk_simplex(fractions: Array, steps: Array, starts: Array, weights: Array) -> None:
    """The corners of each pixel's simplex: from starts[0], step along axes by falling fraction."""
    step_x, step_y, step_z = steps[0], steps[1], steps[2]
    across = np.int32(step_x + step_y + step_z)
    for i in range(BATCH):
        x, y, z = fractions[0, i], fractions[1, i], fractions[2, i]
        first = step_x if (x >= y) & (x >= z) else (step_y if y >= z else step_z)
        last = step_z if (z <= x) & (z <= y) else (step_y if y <= x else step_x)
        corner = starts[0, i]
        starts[1, i] = corner + first
        starts[2, i] = corner + across - last
        starts[3, i] = corner + across
    for i in range(BATCH):
        x, y, z = fractions[0, i], fractions[1, i], fractions[2, i]
        upper, lower = (x if x > y else y), (y if x > y else x)
        high, low = (upper if upper > z else z), (lower if lower < z else z)
        middle = upper if upper < z else (z if z > lower else lower)
        scale = weights[0, i]
        weights[0, i] = scale * (_ONE - high)
        weights[1, i] = scale * (high - middle)
        weights[2, i] = scale * (middle - low)
        weights[3, i] = scale * low


@kernel
def _share_of(table: int, positions: Array, gain: float, share: Array) -> bool:
    """A table's weight falls from 1 at its own position to 0 at its neighbours'."""
    used = False
    for i in range(positions.size):
        weight = _ONE - abs(positions[i] - np.float32(table))
        share[i] = gain * weight if weight > _ZERO else _ZERO
        used |= weight > _ZERO
    return used


@kernel
def look_up(  # type: ignore[no-untyped-def]
    responses,
    positions,
    gain,
    rows,
    directions,
    origins,
    layouts,
    outside,
    out,
    stride,
    spread,
    marks,
) -> None:
    """Estimate every pixel. `Lookup` documents the arguments, and pads `out` for the last one."""
    count, channels = responses.shape
    width = rows.shape[1]
    tables = layouts.shape[0]
    corners = 4 if layouts[0, 2] > 1 else 3
    slots = tables * (corners + channels + 1) + 1
    planes = np.zeros((channels, BATCH), np.float32)
    fractions = np.zeros((3, BATCH), np.float32)
    starts = np.zeros((slots, BATCH), np.int32)
    weights = np.zeros((slots, BATCH), np.float32)
    shares = np.zeros((tables, BATCH), np.float32)
    cells = np.zeros((tables, BATCH), np.int32)
    off_grid = np.zeros((tables, BATCH), np.int32)
    needs_matrix = np.zeros(BATCH, np.int32)
    active = np.zeros(tables, np.intp)
    steps = np.zeros(3, np.int32)
    shares[0, :] = gain
    detailed = spread.size > 0

    for begin in range(0, count, BATCH):
        size = min(BATCH, count - begin)
        _split_channels(responses[begin : begin + size], planes)
        used = 0
        for table in range(tables):
            if tables == 1 or _share_of(
                table, positions[begin : begin + size], gain, shares[table]
            ):
                active[used] = table
                used += 1

        needs_matrix[:] = 0
        for rank in range(used):
            table, slot = active[rank], rank * corners
            scale, cell, off, share = weights[slot], cells[table], off_grid[table], shares[table]
            first_node, folded_shift = layouts[table, 3], layouts[table, 4]
            _project(planes, directions[table, 0], scale)
            cell[:] = 0
            off[:] = 0
            step = 1
            for axis in range(corners - 2, -1, -1):
                side = layouts[table, axis]
                _project(planes, directions[table, axis + 1], fractions[axis])
                _locate(fractions[axis], scale, origins[table, axis], side, step, cell, off)
                steps[axis] = step * width
                step *= side
            unfolded = np.int32(folded_shift == 0)
            for i in range(BATCH):
                scale[i] = share[i] * (_ZERO if scale[i] < _ZERO else scale[i])
            for i in range(BATCH):
                starts[slot, i] = (first_node + cell[i] + (0 if off[i] else folded_shift)) * width
            for i in range(BATCH):
                needs_matrix[i] |= off[i] | unfolded
            _walk_simplex(fractions, steps, starts[slot:], weights[slot:])

        short = long = used * corners
        if needs_matrix[:size].any():
            for rank in range(used):
                table = active[rank]
                off, share, unfolded = off_grid[table], shares[table], layouts[table, 4] == 0
                for channel in range(channels + layouts[table, 6]):
                    starts[long, :] = (layouts[table, 5] + channel) * width
                    for i in range(BATCH):
                        weights[long, i] = share[i] if unfolded | (off[i] != 0) else _ZERO
                    if channel < channels:  # the row after the channels' is the offset
                        for i in range(BATCH):
                            weights[long, i] *= planes[channel, i]
                    long += 1

        for i in range(size):
            terms = long if needs_matrix[i] else short
            at = (begin + i) * stride
            last, fits = _add_rows(rows, 0, starts, weights, i, terms, out, at)
            for column in range(LANES, width, LANES):
                last, also = _add_rows(rows, column, starts, weights, i, terms, out, at + column)
                fits &= also
            if not fits:
                for band in range(stride):
                    out[at + band] = INT16_FILL
            if detailed:
                spread[begin + i] = last
                marks[begin + i] = 0 if fits else UNREPRESENTABLE

        if detailed:
            for rank in range(used):
                table = active[rank]
                for i in range(size):
                    unknown = outside[layouts[table, 3] + cells[table, i]] | off_grid[table, i]
                    marks[begin + i] |= OUTSIDE * unknown * (shares[table, i] > _ZERO)
