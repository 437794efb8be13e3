"""Columns that are objects, such as a SkyCoord or a Time, and are stored as several plain ones."""

import warnings
from collections.abc import Mapping
from io import StringIO
from typing import Any

import numpy as np
from astropy.table import Column, Table

from .columns import MIXINS_KEY, column_of


def with_mixins(table: Table, recipes: Mapping[str, Any]) -> list[Column]:
    """The table's columns, with each object that astropy's ``recipes`` describe for its parts."""
    columns = dict(table.columns)
    # A part such as pair.x may itself have parts, and is then built before pair.
    for name, recipe in sorted(recipes.items(), reverse=True):
        parts = [columns[part] for part in _part_names(recipe)]
        for part in parts[1:]:
            del columns[part.name]
        columns[parts[0].name] = _rebuilt(name, recipe, parts)
    return list(columns.values())


def _part_names(recipe: Mapping[str, Any]) -> list[str]:
    if set(recipe) == {"name"}:
        return [recipe["name"]]
    nested = (value for key, value in recipe.items() if key != "__info__")
    return [name for value in nested if isinstance(value, dict) for name in _part_names(value)]


def _rebuilt(name: str, recipe: Mapping[str, Any], parts: list[Column]) -> Column:
    first, names = parts[0], [part.name for part in parts]
    if recipe["__class__"].endswith("MaskedColumn") and names in ([name], [name, f"{name}.mask"]):
        mask = np.asarray(parts[1]) if parts[1:] else np.ma.getmask(first)
        column = column_of(name, np.asarray(first), mask, nullable=True)
        column.unit = first.unit
    else:
        column = _built_by_astropy(name, recipe, parts)
    if first.name == name:
        for key in ("description", "meta", "format"):
            setattr(column.info, key, getattr(first, key) or getattr(column.info, key))
    return column


def _built_by_astropy(name: str, recipe: Mapping[str, Any], parts: list[Column]) -> Column:
    """astropy builds such objects only as it reads a table, so it is handed one in memory."""
    bare = Table([column_of(part.name, np.asarray(part), np.ma.getmask(part)) for part in parts])
    bare.meta[MIXINS_KEY] = {name: recipe}
    with warnings.catch_warnings(action="ignore"):
        if all(part.dtype.kind == "f" for part in parts):  # for which FITS is exact, and quick
            from .fits.cards import annotated_hdu

            return Table.read(annotated_hdu(bare), mask_invalid=bare.has_masked_values)[name]
        bare.write(text := StringIO(), format="ascii.ecsv")
        return Table.read(text.getvalue(), format="ascii.ecsv")[name]
