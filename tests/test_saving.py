"""Where `save` writes: paths of every kind, and file objects."""

import errno
import gzip
import io
import os
import stat
import struct
import subprocess
import sys
import tempfile
import zlib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from helpers import bits, posix, python, trained

from hopfield import HopfieldException, HopfieldNetwork
from hopfield._files import archive as _archive

as_root = pytest.mark.skipif(os.name != "posix" or os.geteuid(), reason="needs root")


def test_missing_paths_are_os_errors(tmp_path):
    for action in (HopfieldNetwork.load, HopfieldNetwork(4).save):
        with pytest.raises(FileNotFoundError, match="mine"):
            action(tmp_path / "nowhere" / "mine")


def test_a_failed_save_leaves_the_earlier_file(tmp_path, monkeypatch):
    def full_disk(archive):
        raise OSError("No space left on device")

    trained(bits("0101")).save(tmp_path / "net")
    with monkeypatch.context() as patch, pytest.raises(OSError, match="No space"):
        patch.setattr(_archive, "checksum", full_disk)
        HopfieldNetwork(9).save(tmp_path / "net")
    assert HopfieldNetwork.load(tmp_path / "net").size == 4
    assert os.listdir(tmp_path) == ["net"]


def test_a_killed_save_leaves_the_earlier_file(tmp_path):
    trained(bits("0101")).save(tmp_path / "net")
    code = """
        import os, sys, hopfield
        hopfield._files.archive.checksum = lambda archive: os._exit(0)
        hopfield.HopfieldNetwork(9).save(sys.argv[1])
        sys.exit("not killed")
    """
    python(code, tmp_path / "net")
    assert HopfieldNetwork.load(tmp_path / "net").size == 4


@posix
def test_saving_keeps_a_link_and_the_permissions(tmp_path):
    target, link = tmp_path / "target", tmp_path / "link"
    target.touch(0o600)
    link.symlink_to(target)
    HopfieldNetwork(9).save(link)
    assert link.is_symlink()
    assert HopfieldNetwork.load(target).size == 9
    assert stat.S_IMODE(target.stat().st_mode) == 0o600


@posix
def test_a_hard_link_is_written_through(tmp_path):
    HopfieldNetwork(4).save(tmp_path / "a")
    os.link(tmp_path / "a", tmp_path / "b")
    HopfieldNetwork(9).save(tmp_path / "a")
    assert HopfieldNetwork.load(tmp_path / "b").size == 9
    assert sorted(os.listdir(tmp_path)) == ["a", "b"]


def test_a_read_only_file_is_refused(tmp_path):
    (tmp_path / "net").write_text("precious")
    (tmp_path / "net").chmod(0o444)
    with pytest.raises(PermissionError, match="net"):
        HopfieldNetwork(4).save(tmp_path / "net")
    assert (tmp_path / "net").read_text() == "precious"


@posix
def test_a_pipe_is_written_through(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with ThreadPoolExecutor() as pool:
        saving = pool.submit(trained(bits("0101")).save, tmp_path / "pipe")
        assert HopfieldNetwork.load(tmp_path / "pipe").n_patterns == 1
    saving.result()
    assert (tmp_path / "pipe").is_fifo()


@as_root
def test_a_device_is_written_through(tmp_path):
    try:
        os.mknod(tmp_path / "null", stat.S_IFCHR | 0o666, os.stat(os.devnull).st_rdev)
        (tmp_path / "null").write_text("")
    except PermissionError:
        pytest.skip("can't make a device here")
    HopfieldNetwork(4).save(tmp_path / "null")
    assert (tmp_path / "null").is_char_device()


@as_root
@pytest.mark.parametrize(("saver", "mode", "size"), [(0, 0o644, 9), (2, 0o666, 9), (2, 0o644, 4)])
def test_the_owner_stays(saver, mode, size):
    code = """
        import contextlib, os, sys, hopfield, io
        hopfield.HopfieldNetwork(1).save(io.BytesIO())  # imports, while it still may
        os.setuid(int(sys.argv[2]))
        with contextlib.suppress(PermissionError):
            hopfield.HopfieldNetwork(9).save(sys.argv[1])
    """
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o777)
        path = Path(folder, "net")
        HopfieldNetwork(4).save(path)
        os.chown(path, 1, 1)
        path.chmod(mode)
        python(code, path, saver)
        found = path.stat()
        assert (found.st_uid, found.st_gid, stat.S_IMODE(found.st_mode)) == (1, 1, mode)
        assert HopfieldNetwork.load(path).size == size
        assert os.listdir(folder) == ["net"]


def refuse(number):
    def call(path, *_, **__):
        raise OSError(number, os.strerror(number), path)

    return call


def test_a_file_that_cannot_be_replaced_names_the_way_out(tmp_path, monkeypatch):
    HopfieldNetwork(4).save(tmp_path / "net")
    monkeypatch.setattr(os, "replace", refuse(errno.EBUSY))  # as for a bind mount
    with pytest.raises(OSError, match=r"file object.*net"):
        HopfieldNetwork(9).save(tmp_path / "net")
    assert HopfieldNetwork.load(tmp_path / "net").size == 4
    assert os.listdir(tmp_path) == ["net"]


def test_a_file_system_without_permissions(tmp_path, monkeypatch):
    HopfieldNetwork(4).save(tmp_path / "net")
    monkeypatch.setattr(os, "chmod", refuse(errno.EPERM))
    HopfieldNetwork(9).save(tmp_path / "net")
    assert HopfieldNetwork.load(tmp_path / "net").size == 9


@pytest.mark.parametrize(("opener", "mode"), [(open, "wb"), (open, "ab"), (gzip.open, "wb")])
def test_file_objects(opener, mode, tmp_path):
    with opener(tmp_path / "net", mode) as file:
        file.write(b"a header")
        trained(bits("0101")).save(file)
        assert not file.closed
    with opener(tmp_path / "net", "rb") as file:
        assert file.read(8) == b"a header"
        assert HopfieldNetwork.load(file).n_patterns == 1


def test_file_objects_that_are_misused(tmp_path):
    buffer = io.BytesIO()
    HopfieldNetwork(4).save(buffer)
    with pytest.raises(HopfieldException, match="rewind"):
        HopfieldNetwork.load(buffer)
    HopfieldNetwork(9).save(buffer)
    with pytest.raises(HopfieldException, match="several archives"):
        HopfieldNetwork.load(io.BytesIO(buffer.getvalue()))
    for action in (HopfieldNetwork.load, HopfieldNetwork(4).save):
        with pytest.raises(TypeError, match="binary"):
            action(io.StringIO())


@posix
@pytest.mark.parametrize("named", [False, True])
@pytest.mark.parametrize("linked", [False, True])
def test_a_descriptor_is_written_through(named, linked, tmp_path):
    with (tempfile.NamedTemporaryFile if named else tempfile.TemporaryFile)(dir=tmp_path) as file:
        (tmp_path / "link").symlink_to(f"/dev/fd/{file.fileno()}")
        HopfieldNetwork(9).save(tmp_path / "link" if linked else f"/dev/fd/{file.fileno()}")
        file.seek(0)
        assert HopfieldNetwork.load(file).size == 9
    assert os.listdir(tmp_path) == ["link"]


@posix
def test_redirected_standard_output_is_written_through(tmp_path):
    code = "import hopfield; hopfield.HopfieldNetwork(9).save('/dev/stdout')"
    with open(tmp_path / "out", "w+b") as file:
        subprocess.run([sys.executable, "-c", code], stdout=file, check=True)
        file.seek(0)
        assert HopfieldNetwork.load(file).size == 9


class Trickle:
    """Cannot seek, and takes a few bytes at a time."""

    data = b""

    def write(self, data):
        self.data += data[:100]
        return len(data[:100])


def test_a_file_can_be_read_as_a_stream():
    """As Java's ZipInputStream does: by the members' own headers, not the final directory."""
    trained(bits("0101")).save(file := Trickle())
    stream, names = io.BytesIO(file.data), []
    while stream.read(4) == b"PK\3\4":
        flags, crc, name_length, extra_length = struct.unpack("<2xH6xI8xHH", stream.read(26))
        names.append(stream.read(name_length))
        (size,) = struct.unpack("<4xQ8x", stream.read(extra_length))
        assert not flags & 8  # no data descriptor
        assert zlib.crc32(stream.read(size)) == crc
    assert (names[0], names[-1]) == (b"hopfield_version.npy", b"checksum.npy")
