"""Sizes past which a file is refused. docs/tables.md states them."""

from heldout.errors import HeldoutError

MIB = 2**20
MOST_BYTES = 4096 * MIB
MOST_COLUMNS = 50_000
MOST_CELLS = 500_000_000
MOST_SHEET_CELLS = 20_000_000
LONGEST_LINE = 16 * MIB
# Real tables shrink 3 to 30 times. The ratio stops a bomb long before it reaches MOST_BYTES.
MOST_EXPANSION = 200
ANY_EXPANSION_BELOW = 128 * MIB


def check_size(name: str, size: int) -> None:
    if size > MOST_BYTES:
        raise HeldoutError(
            f"{name} is larger than the limit of {MOST_BYTES / MIB:,.0f} MiB. "
            "Save only the rows and columns you need."
        )


def most_unpacked(packed: int) -> int:
    return min(MOST_BYTES, max(ANY_EXPANSION_BELOW, MOST_EXPANSION * packed))


def check_expansion(name: str, packed: int, size: int) -> None:
    check_size(f"{name}, decompressed,", size)
    if size > most_unpacked(packed):
        raise HeldoutError(
            f"{name} decompresses to more than {MOST_EXPANSION} times its size, which is the limit. "
            "If you trust it, decompress it yourself, or save it as CSV."
        )


def check_shape(name: str, rows: int, columns: int) -> None:
    if columns > MOST_COLUMNS:
        raise HeldoutError(
            f"{name} has {columns:,} columns, and the limit is {MOST_COLUMNS:,}. Save only those you need."
        )
    if rows * columns > MOST_CELLS:
        raise HeldoutError(
            f"{name} has more cells than the limit of {MOST_CELLS:,}. "
            "Save only the rows and columns you need."
        )
