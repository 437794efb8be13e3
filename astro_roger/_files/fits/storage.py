"""How a column of a binary table is stored: its TFORM, TDIM, TSCAL, TZERO and TNULL.

astropy turns bytes into stored numbers and back. The step from those to values is taken here, as
astropy compares TNULL with scaled numbers, scales only the first row of a variable-length column,
writes int8 as booleans, and takes a null logical for false.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from math import prod
from typing import Any

import numpy as np
from astropy.table import Column, MaskedColumn

from ..columns import Array, cannot_hold, end_to_end, is_text, split_mask, unused_integer

# The letter for each numpy type, and the TZERO that gives an integer the other signedness.
_LETTERS = {"b1": ("L", 0), "u1": ("B", 0), "i2": ("I", 0), "i4": ("J", 0), "i8": ("K", 0)}
_LETTERS |= {"f4": ("E", 0), "f2": ("E", 0), "f8": ("D", 0), "c8": ("C", 0), "c16": ("M", 0)}
_LETTERS |= {"i1": ("B", -128), "u2": ("I", 2**15), "u4": ("J", 2**31), "u8": ("K", 2**63)}
_SIGNED = {"i1": "i2", "u2": "i4", "u4": "i8", "u8": "i8"}
_ASTROPY_FILL = 999_999


@dataclass(frozen=True)
class Storage:
    """One column's. ``pointer`` is P or Q if a row only points to an array in the heap."""

    letter: str
    repeat: int = 1
    axes: tuple[int, ...] = ()  # in numpy's order; for text, the last one counts characters
    pointer: str = ""
    scale: float = 1
    zero: float = 0
    null: int | None = None

    @classmethod
    def from_keywords(cls, keywords: Mapping[str, Any]) -> "Storage":
        form = re.match(r"\s*(\d*)([PQ]?)([LXABIJKEDCM])", str(keywords.get("TFORM")).upper())
        if not form:
            raise ValueError(f"the format of column {keywords.get('TTYPE')!r} is damaged")
        repeat, pointer, letter = int(form[1] or 1), form[2], form[3]
        axes = tuple(int(n) for n in re.findall(r"\d+", str(keywords.get("TDIM", ""))))[::-1]
        axes = axes if pointer or prod(axes) <= repeat else ()
        scale, zero = keywords.get("TSCAL", 1), keywords.get("TZERO", 0)
        storage = cls(letter, repeat, axes, pointer, scale, zero)
        null = keywords.get("TNULL")
        if letter not in "BIJK" or not isinstance(null, int):
            return storage
        # TNULL is a stored number by the standard, but astropy writes it with TZERO added.
        is_unsigned = zero and storage.dtype.kind == "u"
        if is_unsigned and (null >= zero or null == _ASTROPY_FILL % (2 * int(zero))):
            null -= int(zero)
        return replace(storage, null=null)

    def keywords(self, longest: int = 0) -> dict[str, Any]:
        """The cards that state it, with None for those it does without."""
        form = f"{self.repeat if self.repeat != 1 else ''}{self.pointer}{self.letter}"
        return {
            "TFORM": f"{form}({longest})" if self.pointer else form,
            "TDIM": f"({','.join(map(str, self.axes[::-1]))})" if self.axes else None,
            "TSCAL": None if self.scale == 1 else self.scale,
            "TZERO": self.zero or None,
            "TNULL": self.null,
        }

    @property
    def dtype(self) -> np.dtype[Any]:
        """The type of the values."""
        for name, (letter, zero) in _LETTERS.items():
            if (letter, zero, 1) == (self.letter.replace("X", "L"), self.zero, self.scale):
                return np.dtype(name)
        return np.dtype(complex if self.letter in "CM" else float)

    @property
    def stored_dtype(self) -> np.dtype[Any]:
        return Storage("B" if self.letter in "LA" else self.letter).dtype

    @property
    def width(self) -> int:
        """Its bytes in a row."""
        if self.pointer:
            return 8 if self.pointer == "P" else 16
        if self.letter == "X":
            return (self.repeat + 7) // 8
        return self.repeat * self.stored_dtype.itemsize

    def values(self, stored: Array) -> tuple[Array, Any]:
        """The values that stored numbers stand for, and which are missing."""
        if self.letter == "L":
            # Older astropy stores a true in a variable-length array as 1, and a false as 0.
            return (stored == ord("T")) | (stored == 1), not self.pointer and stored == 0
        values = stored.astype(self.dtype)
        if self.dtype.kind in "biu":
            if self.zero:
                values += self.dtype.type(int(self.zero))  # wraps round, exactly
            return values, self.null is not None and stored == self.null
        if (self.scale, self.zero) != (1, 0):
            values = values * self.scale + self.zero
        if self.null is not None:
            values[stored == self.null] = np.nan
        return values, np.isnan(values)

    def stored(self, column: Column) -> Array:
        """The numbers to store for a column's values."""
        values, mask = split_mask(column)
        if self.letter == "L":
            return np.where(mask, 0, np.where(values, ord("T"), ord("F"))).astype(np.uint8)
        if self.dtype.kind in "iu" and self.zero:
            values = values.astype(self.dtype) - self.dtype.type(int(self.zero))
        elif (self.scale, self.zero) != (1, 0):
            values = (values - self.zero) / self.scale
            values = np.rint(np.where(mask, 0, values)) if self.letter in "BIJK" else values
        elif self.dtype.kind == "f" and values.dtype.kind != "f":
            values = np.where(mask, np.nan, values)
        with np.errstate(invalid="ignore", over="ignore"):
            values = values.astype(self.stored_dtype, copy=False)
        if self.null is not None and mask.any():
            return np.where(mask, np.array(self.null).astype(values.dtype), values)
        return values

    def holds(self, column: Column) -> bool:
        """Whether the column's numbers, and its gaps, come back from being stored so."""
        is_plain = (self.scale, self.zero, self.null) == (1, 0, None)
        if is_plain and column.dtype.newbyteorder("=") == self.dtype:
            return self.letter in "EDCML" or not np.ma.is_masked(column)
        values, mask = split_mask(column)
        again, gaps = self.values(self.stored(column))
        with np.errstate(invalid="ignore"):
            same = (again == values) & (again.astype(values.dtype) == values)
        missing = mask | (values != values)
        return bool(np.all(gaps == missing) and np.all(same | missing))


def storage_for(column: Column, old: Storage | None) -> Storage:
    """The ``old`` storage if it holds the column exactly, and otherwise one that does."""
    if is_text(column):
        if old and old.letter == "A" and old.pointer and column.ndim == 1:
            return old
        if column.dtype == object:
            return Storage("A", pointer="Q")
        length = max(column.itemsize // column.dtype.alignment, 1)
        axes = (*column.shape[1:], length)
        new = Storage("A", prod(axes), axes if axes[1:] else ())
        return old if old and replace(old, axes=()) == new else new
    if column.dtype == object:
        flat, lengths = end_to_end(column, "FITS")
        axes = (max(lengths), *flat.shape[1:]) if flat.ndim > 1 else ()
        new = replace(_new_storage(flat, is_varying=True), axes=axes, pointer="Q")
        same_shape = old and old.pointer and old.axes[1:] == axes[1:]
    else:
        flat, shape = column, column.shape[1:]
        axes = shape if shape[1:] or shape == (1,) else ()
        new = replace(_new_storage(column), repeat=prod(shape), axes=axes)
        same_shape = old and not old.pointer and shape == _shape(old)
    if not (old and same_shape and old.letter != "A"):
        return new
    # Rows that are still to come may be masked where these are not.
    needs_null = isinstance(flat, MaskedColumn) and old.letter in "BIJKX" and old.null is None
    same_type = not flat.size or flat.dtype.newbyteorder("=") == old.dtype
    return old if same_type and not needs_null and old.holds(flat) else new


def _shape(storage: Storage) -> tuple[int, ...]:
    return storage.axes or ((storage.repeat,) if storage.repeat != 1 else ())


def _new_storage(column: Column, *, is_varying: bool = False) -> Storage:
    code = column.dtype.str[1:]
    if code not in _LETTERS:
        raise cannot_hold("FITS", column, f"values of type {column.dtype}")
    if not isinstance(column, MaskedColumn) or column.dtype.kind not in "biu":
        return Storage(_LETTERS[code][0], zero=_LETTERS[code][1])
    values, mask = split_mask(column)
    # astropy cannot open a variable-length column that has a TNULL.
    if is_varying and np.abs(values[~mask].astype(float)).max(initial=0) < 2**53:
        return Storage("D")
    if code == "b1":
        return Storage("L")
    # Beside a TZERO, astropy would take a null for a number.
    fits_signed = code != "u8" or (not mask.all() and values[~mask].max() < 2**62)
    if code in _SIGNED and mask.any() and fits_signed:
        code = _SIGNED[code]
    letter, zero = _LETTERS[code]
    return Storage(letter, zero=zero, null=unused_integer(column.astype(code), "FITS") - zero)
