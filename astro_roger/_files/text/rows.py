"""Delimited lines: tidied for Arrow to split into cells, and joined from cells."""

import csv
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
from astropy.table import Table
from pyarrow import csv as arrow_csv

from .. import arrow
from ..limits import check_growth
from .cells import spelled

BLOCK_ROWS = 2**16
_QUOTED = r'"[^"]*+(?:""[^"]*+)*+'  # without its closing quote
_SINGLE_QUOTED = re.compile(r"(?<!\S)'([^'\s]+ [^'\n]*)'(?!\S)")
# A spreadsheet runs a cell that starts with one of = @ + -, unless an apostrophe comes first.
_FORMULA = r"(?s)'*\s*[=@+-].*"
_HARMLESS = (
    r"'*\s*([-+]+|[-+](?i:inf|infinity|nan)"
    r"|[-+] ?[\d.,][\d.,: hdms°'\"\x{2032}\x{2033}]*([eEdD][-+]?\d+)?)\s*"
)


def lines_of(text: str) -> Iterator[tuple[int, int, str]]:
    """Each line's number, its offset and the line, without splitting all of a large text."""
    for number, line in enumerate(re.finditer(r"(?m)^.*", text), start=1):
        yield number, line.start(), line[0]


def split_line(line: str, separator: str) -> list[str]:
    if separator == " " and '"' not in line:
        line = _SINGLE_QUOTED.sub(r'"\1"', line)
    if '"' not in line:
        return [cell.strip() for cell in line.split(None if separator == " " else separator)]
    if separator == " ":
        line = re.sub(rf'({_QUOTED}"?)|\s+', lambda part: part[1] or " ", line.strip())
    csv.field_size_limit(max(csv.field_size_limit(), len(line)))
    return [
        cell.strip()
        for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    ]


def ragged(line: int, found: int, expected: int) -> ValueError:
    return ValueError(
        f"line {line} has {found} cells where the table has {expected}, so it is ragged or "
        "cut off; mend the line, or start it with # if it is a remark"
    )


def split(body: str, separator: str, width: int, first_line: int) -> list[pa.Array]:
    """The cells of each of ``width`` columns. A line with more or fewer is an error."""
    oddities = ["\n#", *(["\t", "  ", " \n", "\n "] if separator == " " else [f'{separator} "'])]
    # Looking for one character is far quicker than for two.
    is_odd = any(odd[-1] in body and odd in body for odd in oddities)
    if not (is_odd or body.startswith(("#", " ")) or body.endswith(" ")):
        with suppress(pa.ArrowInvalid):
            columns = _split_by_arrow(body, separator, width)
            # Arrow lets an unclosed quote swallow the lines that follow it.
            if '"' not in body or not (
                body.count('"') % 2 or any(b"\n" in bytes(arrow.contents(c)) for c in columns)
            ):
                return columns
    body, bad = _tidied(body, separator, width, first_line) + "\n", []

    def judge(row: arrow_csv.InvalidRow) -> str:
        if row.text.strip(" " if separator == " " else f'{separator} \t"'):
            bad.append(row)
        return "error" if bad else "skip"

    try:
        return _split_by_arrow(body, separator, width, judge)
    except pa.ArrowInvalid:
        if not bad:
            raise
    line = first_line + body.count("\n", 0, f"\n{body}".index(f"\n{bad[0].text}\n"))
    raise ragged(line, bad[0].actual_columns, width)


def _split_by_arrow(
    body: str,
    separator: str,
    width: int,
    judge: Callable[[arrow_csv.InvalidRow], str] | None = None,
) -> list[pa.Array]:
    names, data = [str(place) for place in range(width)], body.encode()
    # With a judge, rows come in order, and one may be as long as the file.
    careful = {"use_threads": False, "block_size": min(len(data), 2**30)} if judge else {}
    table = arrow_csv.read_csv(
        pa.BufferReader(data),
        arrow_csv.ReadOptions(column_names=names, **careful),
        arrow_csv.ParseOptions(
            delimiter=separator, newlines_in_values='"' in body, invalid_row_handler=judge
        ),
        arrow_csv.ConvertOptions(column_types=dict.fromkeys(names, arrow.TEXT), check_utf8=False),
    )
    return [arrow.whole(column) for column in table.columns]


def _tidied(body: str, separator: str, width: int, first_line: int) -> str:
    """The same lines, without the remarks, spaces and spare separators that trouble Arrow."""
    mark = r"\s" if separator == " " else re.escape(separator)
    if separator == " " and '"' not in body and "'" in body:
        body = _SINGLE_QUOTED.sub(r'"\1"', body)
    pieces = [body]
    if '"' in body or "#" in body:
        spaces = "" if separator == " " else " *+"
        pieces = re.split(rf'(?m)(^[ \t]*+#.*|(?<![^\n{mark}]){spaces}{_QUOTED}"?)', body)
    # "#12,..." is a row that was commented out if the others start with numbers, else a name.
    first = re.search(rf"(?m)^ *+([^#\s{mark}][^\n{mark}]*)", body)
    hash_is_remark = bool(first and re.fullmatch(r'("?)[-+\d.,: eE]+\1', first[1]))
    for place in range(1, len(pieces), 2):
        piece = pieces[place].lstrip()
        if piece[0] == "#":
            cells = split_line(piece, separator)
            is_row = len(cells) == width and not (hash_is_remark or re.match(r"#+(\s|$)", piece))
            piece = header_line(cells, separator).decode()[:-1] if is_row else ""
        elif piece.count('"') % 2 or (
            "\n" in piece and not re.match(rf" *($|\n|{mark})", pieces[place + 1])
        ):
            line = first_line + sum(earlier.count("\n") for earlier in pieces[:place])
            raise ValueError(f"line {line} opens a quote that is never closed")
        pieces[place] = piece
    # A NUL, which no text has, holds the place of each of those while the rest is tidied.
    bare = "\0".join(pieces[::2])
    if separator == " ":
        bare = "\n".join(" ".join(line.split()) for line in bare.split("\n"))
    else:
        row = rf"(?:[^\n{mark}]*+{mark}){{{width - 1}}}[^\n{mark}]*+"
        bare = re.sub(rf"(?m)^({row})[ {mark}]+$", r"\1", bare)
    pieces[::2] = bare.split("\0")
    return "".join(pieces)


def quoted(cells: Any, separator: str, *, alone: bool = False) -> Any:
    """Cells as they stand in a line: in quotes where a reader would otherwise mistake them."""
    cells = pc.coalesce(cells, arrow.word(""))
    blank = "|^$" if alone or separator == " " else ""
    inside = r"\s'" if separator == " " else re.escape(separator)
    needs = pc.match_substring_regex(cells, rf'["\n\r{inside}]|^[#\s]|\s${blank}')
    if not needs.true_count:
        return cells
    return pc.if_else(needs, arrow.joined('"', pc.replace_substring(cells, '"', '""'), '"'), cells)


def header_line(names: list[str], separator: str, *, for_spreadsheet: bool = False) -> bytes:
    cells = disarmed(arrow.strings(names)) if for_spreadsheet else arrow.strings(names)
    return (separator.join(quoted(cells, separator).to_pylist()) + "\n").encode()


def body_lines(
    table: Table, separator: str, format: str, kept: Mapping[str, pa.Array]
) -> Iterator[memoryview]:
    """The table's lines, a block at a time. ``kept`` has cells that are already spelled.

    Arrow's own CSV writer would put quotes round every one of those, numbers included.
    """
    alone = len(table.columns) == 1
    for start in range(0, len(table), BLOCK_ROWS):
        block, parts = slice(start, start + BLOCK_ROWS), []
        for name, column in table.columns.items():
            cells = (
                arrow.part(kept[name], block) if name in kept else spelled(column[block], format)
            )
            is_number = column.dtype.kind in "iuf" and column.ndim == 1
            if not is_number and separator != " ":
                cells = disarmed(cells)
            is_plain = is_number and name not in kept and not cells.null_count
            parts.append(cells if is_plain else quoted(cells, separator, alone=alone))
        parts[-1] = arrow.joined(parts[-1], "\n")
        yield arrow.contents(arrow.joined(*parts, separator=separator))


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


def padded(cells: pa.Array, width: int, *, right: bool = True) -> pa.Array:
    """A column of a fixed-width table."""
    check_growth(width * len(cells), cells.nbytes, "padding a column to its longest cell")
    return pc.utf8_lpad(cells, width=width) if right else pc.utf8_rpad(cells, width=width)
