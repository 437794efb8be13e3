"""Sizes far beyond any real catalogue's, which are refused before they take time or memory."""

_MOST_COLUMNS = 20_000
_LONGEST_LINE = 2 * 10**6
_HARMLESS_BYTES = 200 * 10**6
_MOST_GROWTH = 200


def check_columns(count: int, most: int = _MOST_COLUMNS) -> None:
    if count > most:
        raise ValueError(f"it has {count:,} columns, and the limit is {most:,}")


def check_line(number: int, length: int) -> None:
    if length > _LONGEST_LINE:
        raise ValueError(
            f"line {number} has {length:,} characters, and the limit is {_LONGEST_LINE:,}"
        )


def check_growth(size: int, source: int, what: str) -> None:
    """Refuse ``what`` if it makes ``size`` bytes, out of all proportion, from ``source`` bytes."""
    if size > max(_HARMLESS_BYTES, _MOST_GROWTH * source):
        raise ValueError(
            f"{what} would make {size // 10**6:,} MB or more out of {source:,} bytes; past "
            f"{_HARMLESS_BYTES // 10**6} MB, the limit is {_MOST_GROWTH} times the size"
        )
