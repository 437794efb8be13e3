"""Files packed with gzip, bzip2 or xz."""

import bz2
import gzip
import lzma
import re
import shutil
from pathlib import Path
from typing import BinaryIO, cast

SUFFIXES = (".gz", ".bz2", ".xz")
_OPENERS = {rb"\x1f\x8b": gzip.open, rb"BZh\d(1AY|\x17rE)": bz2.open, rb"\xfd7zXZ": lzma.open}


def open_bytes(path: Path) -> BinaryIO:
    """Open a file, which is unpacked as it is read if it is compressed."""
    with path.open("rb") as file:
        start = file.read(8)
    for signature, opener in _OPENERS.items():
        if re.match(signature, start):
            return cast(BinaryIO, opener(path))  # type: ignore[operator]
    return path.open("rb")


def unpacked_name(path: Path) -> str:
    return path.stem if path.suffix.lower() in SUFFIXES else path.name


def compress(plain: Path, target: Path, suffix: str) -> None:
    with plain.open("rb") as source, target.open("wb") as file:
        packed: gzip.GzipFile | bz2.BZ2File | lzma.LZMAFile
        if suffix == ".gz":
            packed = gzip.GzipFile("", "wb", compresslevel=4, fileobj=file, mtime=0)
        elif suffix == ".bz2":
            packed = bz2.BZ2File(file, "wb")
        else:
            packed = lzma.LZMAFile(file, "wb", preset=1)  # noqa: SIM115
        with packed:
            shutil.copyfileobj(source, packed)
