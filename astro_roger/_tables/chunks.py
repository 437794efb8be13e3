"""A galaxy table as consecutive chunks, whether it is in memory or in a file."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, Protocol, TypeVar

from astropy.table import Table

from .._progress import progress

Result = TypeVar("Result")
_HEAD_ROWS, _CHUNK_ROWS = 100_000, 1_000_000


class Chunks(Protocol):
    """A galaxy table that may be too large to hold at once."""

    @property
    def lazy(self) -> bool:
        """Whether the caller expects no pass over the rows until the result is computed."""

    @property
    def head(self) -> Table:
        """The rows from which columns are found and judged."""

    def map(self, work: Callable[[Table, int], Result], names: list[str]) -> Iterator[Result]:
        """``work(chunk, first_row)`` for each chunk in order. It needs only the named columns."""


@dataclass(frozen=True)
class WholeTable:
    """A table in memory, as one chunk."""

    head: Table
    lazy = False

    def map(self, work: Callable[[Table, int], Result], names: list[str]) -> Iterator[Result]:
        yield work(self.head, 0)


class StreamedFile:
    """A catalogue file, read a chunk at a time."""

    lazy = False

    def __init__(self, catalogue: Any) -> None:
        self.catalogue = catalogue
        self.head = catalogue.head(_HEAD_ROWS)

    def map(self, work: Callable[[Table, int], Result], names: list[str]) -> Iterator[Result]:
        first_row, n_chunks = 0, -(-self.catalogue.n_rows // _CHUNK_ROWS)
        chunks = self.catalogue.chunks(_CHUNK_ROWS, columns=list(dict.fromkeys(names)))
        for chunk in progress(chunks, "million galaxies", n_chunks):
            yield work(chunk, first_row)
            first_row += len(chunk)
