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
    """Every HDU of a file, which must be whole. `fits.open` would only warn of one that is not."""
    hdus: list[Hdu] = []
    with warnings.catch_warnings(action="ignore"), open_bytes(path) as file:
        while first_word := file.read(8):
            has_table = any(hdu.table_name is not None for hdu in hdus[::-1])
            if not b"XTENSION".startswith(first_word) and (
                has_table or not first_word.strip(b"\0")
            ):
                break  # padding, or the "special records" that may follow the last HDU
            start = file.seek(hdus[-1].stop if hdus else 0)
            try:
                header = fits.Header(map(_mended, fits.Header.fromfile(file).cards))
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


def _data_size(header: fits.Header) -> int:
    if header["NAXIS"] and header.get("GROUPS"):  # of radio data, whose first axis is a dummy
        header = header.copy()
        header["NAXIS1"] = 1
    return int(header.data_size)


def _mended(card: fits.Card) -> fits.Card:
    """The card, without the slips that real ones have, such as an unquoted string."""
    if _VITAL.fullmatch(card.keyword):
        _ = card.value  # which raises if it is unreadable: a guess would change the cells
    try:
        card.verify("silentfix")
        return card
    except (fits.VerifyError, ValueError):
        return fits.Card("COMMENT", f"{card.keyword!a} was unreadable")


def failed_checksums(path: Path, hdus: list[Hdu]) -> list[int]:
    """The HDUs whose sums are wrong. astropy would hold each in memory to tell."""
    failed = []
    with open_bytes(path) as file:
        for number, hdu in enumerate(hdus):
            stated = str(hdu.header.get("DATASUM") or "").strip()
            is_sealed = bool(str(hdu.header.get("CHECKSUM") or "").strip("0 "))
            if not (stated.isdigit() or is_sealed):
                continue
            whole, data = (
                Checksum(pieces(file, hdu.start, hdu.data)),
                Checksum(pieces(file, hdu.data, hdu.stop)),
            )
            whole.add(data.value.to_bytes(4))
            if (stated.isdigit() and int(stated) != data.value) or (
                is_sealed and whole.value != ALL_ONES
            ):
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
