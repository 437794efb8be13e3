"""Text that a spreadsheet would run, which CSV and TSV hold behind an apostrophe."""

import pyarrow as pa
import pyarrow.compute as pc

from .. import arrow

# A spreadsheet runs a cell that starts with one of = @ + -, unless an apostrophe comes first.
_FORMULA = r"(?s)'*\s*[=@+-].*"
_HARMLESS = (
    r"'*\s*([-+]+|[-+](?i:inf|infinity|nan)"
    r"|[-+] ?[\d.,][\d.,: hdms°'\"\x{2032}\x{2033}]*([eEdD][-+]?\d+)?)\s*"
)


def _formulas(cells: pa.Array) -> pa.Array:
    starts = arrow.matches(cells, _FORMULA)
    return pc.and_not(starts, arrow.matches(cells, _HARMLESS)) if starts.true_count else starts


def disarmed(cells: pa.Array) -> pa.Array:
    """With an apostrophe before each formula, and one more before any that has some."""
    risky = _formulas(cells)
    return pc.if_else(risky, arrow.joined("'", cells), cells) if risky.true_count else cells


def restored(cells: pa.Array) -> pa.Array:
    """The cells as they were before they were `disarmed`."""
    marked = pc.starts_with(cells, "'")
    if not marked.true_count:
        return cells
    return pc.if_else(pc.and_(marked, _formulas(cells)), pc.utf8_slice_codeunits(cells, 1), cells)
