"""How large an input may claim to be. Each limit is checked before anything is allocated."""

from respectra.errors import InputError

MAX_PIXELS = 2_000_000_000
MAX_SIDE = 2_000_000
MAX_BANDS = 10_000
MAX_HEADER_BYTES = 8 * 2**20
MAX_BLOCK_BYTES = 2 * 2**30  # what must be decoded in one piece: a raw, a PNG, a tile, a chunk
MAX_EXPANSION = 5_000  # decoded size over file size; deflate reaches 1,032 on a blank image
_ALWAYS_PLAUSIBLE_BYTES = 64 * 2**20


def check_shape(height: int, width: int, bands: int) -> None:
    claim = f"claims {height:,} x {width:,} pixels of {bands:,} bands"
    if min(height, width, bands) < 1:
        raise InputError(f"{claim}, which is no image; check its header")
    if height * width > MAX_PIXELS or max(height, width) > MAX_SIDE or bands > MAX_BANDS:
        raise InputError(
            f"{claim}, past the limit of {MAX_PIXELS:,} pixels, {MAX_SIDE:,} a side and "
            f"{MAX_BANDS:,} bands; check its header, or split it"
        )


def check_block(size: int) -> None:
    if size > MAX_BLOCK_BYTES:
        raise InputError(
            f"needs {size:,} bytes decoded in one piece, past the limit of {MAX_BLOCK_BYTES:,}; "
            "save it as a tiled TIFF or as ENVI"
        )


def check_expansion(decoded: int, stored: int) -> None:
    """Refuse compressed data that claims far more than its file could hold."""
    if decoded > max(_ALWAYS_PLAUSIBLE_BYTES, MAX_EXPANSION * stored):
        raise InputError(
            f"claims {decoded:,} bytes of data but holds {stored:,}, past the limit of "
            f"{MAX_EXPANSION:,} to 1; it is damaged or was never filled, so save it again"
        )


def check_complete(needed: int, size: int) -> None:
    if needed > size:
        raise InputError(
            f"is truncated: its header needs {needed:,} bytes and the file has {size:,}; "
            "copy it again"
        )
