"""A Dask DataFrame as chunks, and a job applied lazily to its partitions."""

from collections.abc import Callable, Iterator
from functools import cached_property
from itertools import accumulate
from typing import Any, TypeVar

import numpy as np
from astropy.table import Table

from .._progress import progress
from .cells import as_table
from .chunks import WholeTable

Result = TypeVar("Result")
_PARTITIONS_AT_ONCE = 16
_HEAD_ROWS = 1000


def chunks_of(galaxies: Any) -> "Partitions | WholeTable":
    if hasattr(galaxies, "map_partitions") and hasattr(galaxies, "npartitions"):
        return Partitions(galaxies)
    return WholeTable(as_table(galaxies, "galaxies"))


class Partitions:
    lazy = True

    def __init__(self, frame: Any) -> None:
        self._frame = frame

    @cached_property
    def head(self) -> Table:
        """The first partitions, until they hold enough rows to judge the columns by."""
        import pandas as pd

        parts: list[Any] = []
        while len(parts) < self._frame.npartitions and sum(map(len, parts)) < _HEAD_ROWS:
            parts.append(self._frame.partitions[len(parts)].compute())
        return as_table(pd.concat(parts))

    def map(self, work: Callable[[Table, int], Result], names: list[str]) -> Iterator[Result]:
        import dask

        shared_work = dask.delayed(work, traverse=False)
        parts = _numbered(_only(self._frame, names))
        tasks = [dask.delayed(_on_table)(shared_work, *part) for part in parts]
        # A few at a time, so that the results need not all be in memory.
        for start in progress(range(0, len(tasks), _PARTITIONS_AT_ONCE), "partitions"):
            yield from dask.compute(*tasks[start : start + _PARTITIONS_AT_ONCE])

    def _lazy_sum(self, work: Callable[[Table, int], Any], names: list[str]) -> Any:
        """The sum of ``work`` over the partitions, to be worked out when the result is."""
        import dask
        from dask.graph_manipulation import clone

        shared_work = dask.delayed(work, traverse=False)
        # A clone is read afresh. Else every partition would wait in memory until the sum is known.
        parts = clone(*_only(self._frame, names).to_delayed(), None)[:-1]
        terms = [dask.delayed(_on_table)(shared_work, part, 0) for part in parts]
        while len(terms) > 1:
            terms = [*terms[2:], terms[0] + terms[1]]
        return terms[0]

    def with_additions(self, job: Any) -> Any:
        """The lazy frame with the job's columns."""
        import dask
        import dask.dataframe as dd

        empty, shared_job = _augment(self._frame._meta, 0, job), dask.delayed(job, traverse=False)
        if job.survey and (census := job.survey.pending):
            findings = self._lazy_sum(census.of_chunk, census.names)
            shared_job = dask.delayed(type(job).after_census)(shared_job, findings)
        if not job.counts_rows:
            return self._frame.map_partitions(_augment, 0, shared_job, meta=empty)
        parts = [dask.delayed(_augment)(*part, shared_job) for part in _numbered(self._frame)]
        return dd.from_delayed(parts, meta=empty, verify_meta=False)


def _only(frame: Any, names: list[str]) -> Any:
    return frame[[name for name in frame.columns if str(name) in names]]


def _numbered(frame: Any) -> list[tuple[Any, int]]:
    """Each delayed partition, and its first row. Until it is delayed, Dask may merge it."""
    import dask

    parts = frame.to_delayed()
    lengths = dask.compute(*map(dask.delayed(len), parts[:-1]))
    return list(zip(parts, accumulate(lengths, initial=0), strict=True))


def _on_table(work: Callable[[Table, int], Result], frame: Any, first_row: int) -> Result:
    return work(as_table(frame), first_row)


def _augment(frame: Any, first_row: int, job: Any) -> Any:
    import pandas as pd

    additions = job.additions(as_table(_only(frame, job.needs)), first_row)
    if (rows := job.source_rows(additions, first_row)) is not None:
        frame = frame.iloc[rows]
    columns = {}
    for name, column in additions.columns.items():
        values = np.asarray(column)
        # The same nullable types in every partition, whether or not it has a gap.
        if hasattr(column, "mask") or values.dtype.kind == "U":
            values = pd.array(values, dtype="string" if values.dtype.kind == "U" else None)
            values[np.broadcast_to(getattr(column, "mask", False), len(values))] = pd.NA
        columns[name] = values
    result = frame.drop(columns=job.outdated).assign(**columns)
    result.attrs = {**frame.attrs, **job.meta}
    return result
