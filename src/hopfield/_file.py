"""Reading and writing saved networks. docs/file-format.md is the specification."""

import math
import os
import shutil
import zipfile
import zlib
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from hopfield._checks import network_size, option, positive_number
from hopfield._rules import RULES
from hopfield._rules.memory import Arrays
from hopfield.errors import HopfieldException

VERSION = 1
STORAGES = ("auto", "dense")

StrPath = str | os.PathLike[str]


def write(path: StrPath, arrays: Arrays) -> None:
    """Write beside the target and then rename, so that an earlier file stays whole."""
    if not os.path.basename(path):
        raise IsADirectoryError(f"Can't save to {os.fspath(path)!r}: name a file, not a folder")
    target = Path(os.path.realpath(path))
    draft = target.with_name(f".hopfield-{os.urandom(8).hex()}.tmp")
    try:
        with open(draft, "x+b") as file:
            with suppress(FileNotFoundError):
                shutil.copymode(target, draft)
            with zipfile.ZipFile(file, "w") as archive:
                for name, array in arrays.items():
                    write_member(archive, name, array)
                write_member(archive, "checksum", np.array(checksum(archive), np.int64))
            file.flush()
            os.fsync(file.fileno())
        os.replace(draft, target)
    except OSError as error:
        if error.filename is not None:  # name the user's path, not the draft
            raise type(error)(error.errno, error.strerror, os.fspath(path)) from None
        raise
    finally:
        with suppress(OSError):
            draft.unlink()


def write_member(archive: zipfile.ZipFile, name: str, array: NDArray[Any]) -> None:
    with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
        np.lib.format.write_array(member, np.asarray(array, order="C"), (1, 0), allow_pickle=False)


def checksum(archive: zipfile.ZipFile) -> int:
    """Ties the members together, through the CRC that the archive keeps for each."""
    members = sorted((info.filename, info.CRC) for info in archive.infolist())
    text = "".join(f"{name} {crc}\n" for name, crc in members if name != "checksum.npy")
    return zlib.crc32(text.encode())


def read(path: StrPath) -> Arrays:
    """The file's arrays, checked against each other."""
    with open(path, "rb") as file:
        try:
            return Reader(file).network()
        except HopfieldException as error:
            raise HopfieldException(f"Can't load {os.fspath(path)}: {error}") from None
        except MemoryError:
            raise
        except Exception as error:  # zipfile and NumPy have many ways to say so
            cause = f"the file is damaged ({error})"
            raise HopfieldException(f"Can't load {os.fspath(path)}: {cause}") from error


def require(condition: object, cause: str) -> None:
    if not condition:
        raise HopfieldException(cause)


class Reader:
    def __init__(self, file: IO[bytes]) -> None:
        self.length = os.fstat(file.fileno()).st_size
        require(self.length, "the file is empty")
        require(file.read(2) == b"PK", "it is not a hopfield file, nor any .npz archive")
        require(zipfile.is_zipfile(file), "the file is truncated or damaged at its end")
        self.archive = zipfile.ZipFile(file)
        self.arrays: dict[str, NDArray[Any]] = {}

    def has(self, name: str) -> bool:
        return f"{name}.npy" in self.archive.namelist()

    def take(self, name: str, dtype: str, *shape: int | None) -> NDArray[Any]:
        """Read one array, after checking its header. None stands for any length."""
        require(self.has(name), f"its {name!r} array is missing")
        info = self.archive.getinfo(f"{name}.npy")
        require(info.compress_type == zipfile.ZIP_STORED, f"{name!r} has been compressed")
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
            require(claimed == info.file_size <= self.length, f"{name!r} is truncated or damaged")
            member.seek(0)
            array: NDArray[Any] = np.lib.format.read_array(member, allow_pickle=False)
        if dtype == "<f8" and array.size:
            require(np.isfinite([array.min(), array.max()]).all(), f"{name!r} is not finite")
        self.arrays[name] = array
        return array

    def network(self) -> Arrays:
        require(self.has("hopfield_version"), "it is an archive, but not a hopfield file")
        version = self.take("hopfield_version", "<i").item()
        require(version >= 1, f"its format version {version} does not exist")
        require(version <= VERSION, f"its format version {version} is newer: upgrade hopfield")

        size = network_size(self.take("size", "<i8").item())
        rule = option("rule", self.take("rule", "<U").item(), RULES)
        option("storage", self.take("storage", "<U").item(), STORAGES)
        positive_number("scale", self.take("scale", "<f8"))
        if self.has("bias"):
            self.take("bias", "<f8", size)
        patterns = self.take("patterns", "|u1", None, -(-size // 8))
        spare_bits = patterns[:, -1] >> (size - 1) % 8 > 1
        require(not spare_bits.any(), "'patterns' has more neurons than 'size'")
        self.take_rule_arrays(rule, size, len(patterns))

        matches = self.take("checksum", "<i8") == checksum(self.archive)
        require(matches, "the file has been altered: its checksum does not match")
        require(len(self.arrays) == len(self.archive.namelist()), f"it has arrays {rule} never has")
        return self.arrays

    def take_rule_arrays(self, rule: str, size: int, count: int) -> None:
        if rule == "hebb" and self.has("weights"):
            self.take("weights", "<f8", size, size)
            summed = self.take("summed", "<i8").item()
            require(0 <= summed <= count, "'summed' disagrees with 'patterns'")
            entries = self.take("overwritten", "<i8", None, 3)
            in_range = (entries >= 0) & (entries < (size, size, summed + 1))
            require(in_range.all(), "'overwritten' disagrees with the other arrays")
        if rule in ("storkey", "perceptron") and count:
            self.take("weights", "<f8", size, size)
        if rule == "perceptron" and count:
            steps = np.diff(self.take("calls", "<i8", None), prepend=0)
            require((steps > 0).all() and steps.sum() == count, "'calls' disagrees with 'patterns'")
        if rule == "projection" and count:
            basis = self.take("basis", "<f8", size, None)
            require(1 <= basis.shape[1] <= min(size, count), "'basis' disagrees with 'patterns'")
            require(
                np.allclose(np.einsum("jk,jk->k", basis, basis), 1), "'basis' is not normalised"
            )
