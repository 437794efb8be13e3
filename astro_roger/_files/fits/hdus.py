"""The parts of a FITS file, and copying those that are not the table."""

import re
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from astropy.io import fits

from ..compression import open_bytes
from .checksum import ALL_ONES, Checksum, sealed

_VITAL = re.compile(
    r"SIMPLE|XTENSION|BITPIX|NAXIS\d*|[PG]COUNT|T(TYPE|FORM|UNIT|NULL|SCAL|ZERO|DIM|BCOL)\d+"
)


@dataclass(frozen=True)
class Hdu:
    """A header, and where in the file it starts, its data start and end, and its padding ends."""

    header: fits.Header
    start: int
    data: int
    data_end: int
    stop: int

    @property
    def table_name(self) -> str | None:
        """Its name if it is a table, and otherwise None."""
        kind = self.header.get("XTENSION")
        is_table = self.start and kind in ("BINTABLE", "A3DTABLE", "TABLE")
        if not is_table or self.header.get("ZIMAGE"):
            return None
        return str(self.header.get("EXTNAME", "")) if self.header["TFIELDS"] else None


def scan(path: Path) -> list[Hdu]:
    """Every HDU of a file. `fits.open` only warns of a cut one, and hangs on a vast NAXIS."""
    hdus: list[Hdu] = []
    with warnings.catch_warnings(action="ignore"), open_bytes(path) as file:
        while first_word := file.read(8):
            is_other = hdus and not b"XTENSION".startswith(first_word)
            if is_other and (not any(first_word) or any(h.table_name is not None for h in hdus)):
                break  # padding, or the "special records" that may follow the last HDU
            start = file.seek(hdus[-1].stop if hdus else 0)
            try:
                header = _next_header(file)
                data, size = file.tell(), _data_size(header)
                hdus.append(Hdu(header, start, data, data + size, data + size + -size % 2880))
            except (OSError, ValueError, KeyError, TypeError, fits.VerifyError) as error:
                reason = f"the header of HDU {len(hdus)} is damaged or cut off ({error})"
                raise ValueError(reason) from None
            file.seek(data + max(size, 0) - 1)
            if size < 0 or not file.read(1):
                raise ValueError(f"it is cut off in the data of HDU {len(hdus) - 1}")
            file.seek(hdus[-1].stop)
    return hdus


def _next_header(file: BinaryIO) -> fits.Header:
    """The header that starts here, without the slips that real ones have, such as a tab."""
    start = file.tell()
    fits.Header.fromfile(file)  # which finds its end
    text = b"".join(pieces(file, start, file.tell()))
    text = re.sub(rb"[^ -~]", b"?", re.sub(rb"[\0\t-\r]", b" ", text))
    return fits.Header(map(_mended, fits.Header.fromstring(text).cards))


def _data_size(header: fits.Header) -> int:
    if header["NAXIS"] and header.get("GROUPS"):  # of radio data, whose first axis is a dummy
        header = header.copy()
        header["NAXIS1"] = 1
    return int(header.data_size)


def _mended(card: fits.Card) -> fits.Card:
    """The card with an unquoted string or the like put right, or else as a comment."""
    if _VITAL.fullmatch(card.keyword):
        _ = card.value  # which raises if it is unreadable: a guess would change the cells
    try:
        card.verify("silentfix")
        return card
    except (fits.VerifyError, ValueError):
        return fits.Card("COMMENT", card.image[:72].rstrip())


def failed_checksums(path: Path, hdus: list[Hdu]) -> list[int]:
    """The HDUs whose sums are wrong. astropy would hold each in memory to tell."""
    failed = []
    with open_bytes(path) as file:
        for number, hdu in enumerate(hdus):
            stated = str(hdu.header.get("DATASUM") or "").strip()
            is_sealed = bool(str(hdu.header.get("CHECKSUM") or "").strip("0 "))
            if not (stated.isdigit() or is_sealed):
                continue
            data_sum = Checksum(pieces(file, hdu.data, hdu.stop)).value
            whole_sum = Checksum([*pieces(file, hdu.start, hdu.data), data_sum.to_bytes(4)]).value
            data_fail = stated.isdigit() and int(stated) != data_sum
            if data_fail or (is_sealed and whole_sum != ALL_ONES):
                failed.append(number)
    return failed


def pieces(file: BinaryIO, start: int, stop: int | None = None) -> Iterator[bytes]:
    """A range of a file, a few megabytes at a time."""
    file.seek(start)
    while piece := file.read(2**22 if stop is None else min(2**22, stop - file.tell())):
        yield piece


def write_leading_hdus(source: BinaryIO, stop: int, primary: Hdu | None, out: BinaryIO) -> None:
    """Copy what comes before the table, or start a new file."""
    if primary is None:
        out.write(sealed(fits.PrimaryHDU().header, 0))
    elif primary.header.get("VOTMETA") is True:
        # TOPCAT's "FITS-plus" describes the columns here a second time, and refuses the file if
        # the two disagree. The description stays, but no longer claims to be current.
        header = primary.header.copy()
        header["VOTMETA"] = False
        header.remove("CHECKSUM", ignore_missing=True)
        out.write(header.tostring().encode())
        out.writelines(pieces(source, primary.data, stop))
    else:
        out.writelines(pieces(source, 0, stop))
