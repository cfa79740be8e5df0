"""Named arrays in an .npz archive or a pickle, checked as they are taken out."""

import io
import math
import os
import zipfile
import zlib
from collections.abc import Callable, Mapping
from typing import IO, Any, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

from hopfield._files.replace import write_to_path
from hopfield._system.machine import require_memory
from hopfield.errors import HopfieldException

T = TypeVar("T")
Arrays: TypeAlias = Mapping[str, NDArray[Any]]
File: TypeAlias = str | os.PathLike[str] | IO[bytes]

BYTES_AT_ONCE = 2**20  # so many stay in cache, and let Ctrl-C through
MOST_INFLATION = {zipfile.ZIP_STORED: 1, zipfile.ZIP_DEFLATED: 1032}  # the methods' own limits


def require(condition: object, cause: str) -> None:
    if not condition:
        raise HopfieldException(cause)


class Saved:
    """The arrays of a pickle or a copy."""

    def __init__(self, arrays: Arrays) -> None:
        self.arrays = arrays

    def has(self, name: str) -> bool:
        return name in self.arrays

    def take(self, name: str, dtype: str, *shape: int | None) -> NDArray[Any]:
        """One array, now the caller's own. ``dtype`` is a prefix; None stands for any length."""
        # A pickle may pass read-only or shared buffers.
        return np.require(self.arrays[name], None, ["C", "O", "W"] if "f" in dtype else [])

    def item(self, name: str, dtype: str) -> Any:
        return self.take(name, dtype).item()


class SavedFile(Saved):
    """The arrays of a file, which is not trusted."""

    def __init__(self, file: IO[bytes]) -> None:
        if not file.seekable():
            file = io.BytesIO(file.read())
        start, magic = file.tell(), file.read(2)
        require(magic, "the file is empty" + (" from its position on: rewind it" if start else ""))
        require(magic == b"PK", "it is not a hopfield file, nor any .npz archive")
        require(zipfile.is_zipfile(file), "the file is truncated or damaged at its end")
        self.length = file.seek(0, os.SEEK_END)
        self.archive = Archive(file)
        self.unread = set(self.archive.namelist())
        first = min((info.header_offset for info in self.archive.infolist()), default=start)
        require(first == start, "the file is damaged, or holds several archives in a row")

    def has(self, name: str) -> bool:
        return f"{name}.npy" in self.archive.namelist()

    def take(self, name: str, dtype: str, *shape: int | None) -> NDArray[Any]:
        require(self.has(name), f"its {name!r} array is missing")
        info = self.archive.getinfo(f"{name}.npy")
        require(info.compress_type in MOST_INFLATION, f"{name!r} is compressed, but not by deflate")
        with self.archive.open(info) as member:
            require(np.lib.format.read_magic(member) == (1, 0), f"{name!r} has a foreign header")
            found, fortran, kind = np.lib.format.read_array_header_1_0(member)
            require(kind.str.startswith(dtype) and not fortran, f"{name!r} has the wrong dtype")
            require(
                len(found) == len(shape)
                and all(n in (None, m) for n, m in zip(shape, found, strict=True)),
                f"{name!r} has shape {found}, which disagrees with the other arrays",
            )
            claimed = member.tell() + math.prod(found) * kind.itemsize
            most = MOST_INFLATION[info.compress_type] * min(info.compress_size, self.length)
            require(claimed == info.file_size <= most, f"{name!r} is truncated or damaged")
            if claimed > self.length:
                self.require_checksum()
            require_memory(claimed, f"The saved {name!r} array")
            member.seek(0)
            array: NDArray[Any] = np.lib.format.read_array(member, allow_pickle=False)
        if kind.kind == "f" and array.size:
            require(np.isfinite([array.min(), array.max()]).all(), f"{name!r} is not finite")
        self.unread.discard(info.filename)
        return array

    def require_checksum(self) -> None:
        matches = self.item("checksum", "<i8") == checksum(self.archive)
        require(matches, "the file has been altered: its checksum does not match")


class Archive(zipfile.ZipFile):
    # The inherited finaliser would complete an abandoned archive, and swallow a Ctrl-C.
    __del__: Any = object


def checksum(archive: zipfile.ZipFile) -> int:
    """Ties the members together, through the CRC that the archive keeps for each."""
    members = sorted((info.filename, info.CRC) for info in archive.infolist())
    text = "".join(f"{name} {crc}\n" for name, crc in members if name != "checksum.npy")
    return zlib.crc32(text.encode())


def is_path(file: File) -> bool:
    if isinstance(file, io.TextIOBase):
        raise TypeError("The file must be open in binary mode: 'rb' or 'wb'")
    return not (hasattr(file, "read") or hasattr(file, "write"))


def write(file: Any, arrays: Arrays) -> None:
    if is_path(file):
        return write_to_path(os.fsdecode(file), lambda opened: write(opened, arrays))
    layout: Any = Layout()
    archive = Archive(layout, "w")
    for name, array in arrays.items():
        write_member(archive, name, array)
    write_member(archive, "checksum", np.array(checksum(archive), np.int64))
    archive.close()
    for data in layout.pieces.values():
        while data:  # an unbuffered file may take only a part
            done = file.write(bytes(data))
            data = data[len(data) if done is None else done :]
    getattr(file, "flush", lambda: None)()


class Layout:
    """Collects what zipfile writes, without copying it.

    zipfile goes back to put each member's size and CRC in its header, where readers of streams such
    as Java's need them. Pipes, append mode and compressors could not follow it there.
    """

    def __init__(self) -> None:
        self.pieces: dict[int, bytes | memoryview] = {}  # by position
        self.position = 0

    def write(self, data: bytes | memoryview) -> int:
        self.pieces[self.position] = data
        self.position += len(data)
        return len(data)

    def tell(self) -> int:
        return self.position

    def seek(self, position: int) -> None:
        self.position = position

    def flush(self) -> None:
        pass


def write_member(archive: zipfile.ZipFile, name: str, array: NDArray[Any]) -> None:
    array = np.asarray(array, order="C")
    member = archive.open(f"{name}.npy", "w", force_zip64=True)
    np.lib.format.write_array_header_1_0(member, np.lib.format.header_data_from_array_1_0(array))
    octets = array.reshape(-1).view(np.uint8).data
    for start in range(0, len(octets), BYTES_AT_ONCE):
        member.write(octets[start : start + BYTES_AT_ONCE])
    member.close()


def read(file: Any, build: Callable[[Saved], T]) -> T:
    """What ``build`` makes of a file's arrays, all of which it must take."""
    if is_path(file):
        with open(os.fspath(file), "rb") as opened:
            return read(opened, build)
    try:
        saved = SavedFile(file)
        result = build(saved)
        saved.require_checksum()
        require(not saved.unread, f"it has arrays that do not belong: {sorted(saved.unread)}")
        return result
    except (MemoryError, io.UnsupportedOperation):
        raise
    except Exception as error:  # zipfile and NumPy have many ways to say so
        cause = error if isinstance(error, HopfieldException) else f"the file is damaged ({error})"
        raise HopfieldException(f"Can't load {getattr(file, 'name', 'it')}: {cause}") from error
