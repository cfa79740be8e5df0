"""Writing to a path so that a failure leaves the earlier file whole."""

import os
import re
import shutil
import stat
from collections.abc import Callable
from contextlib import suppress
from typing import IO

WAY_OUT = "to write in place, with no safety net, pass save() a file object from open(path, 'wb')"

Writer = Callable[[IO[bytes]], None]


def write_to_path(path: str, write: Writer) -> None:
    if not os.path.basename(path):
        raise IsADirectoryError(f"Can't save to {path!r}: name a file, not a folder")
    try:
        earlier = os.stat(path)
    except FileNotFoundError:
        earlier = None
    # A pipe or a device has nothing to lose, and an open file's holder would not see a new one.
    if earlier and (not stat.S_ISREG(earlier.st_mode) or names_a_descriptor(path)):
        with open(path, "wb") as file:
            return write(file)
    if earlier:  # a rename asks only the folder's permission, and root is never refused
        os.close(os.open(path, os.O_WRONLY))
        if not earlier.st_mode & 0o222:
            raise PermissionError(13, "The file is read-only", path)
    try:
        replace(os.path.realpath(path), earlier, write)
    except OSError as error:
        if error.filename is None:
            raise
        cause = f"{error.strerror} ({WAY_OUT})" if earlier else error.strerror
        raise type(error)(error.errno, cause, path) from None  # the user's path, not the draft's


def names_a_descriptor(path: str) -> bool:
    """As /dev/fd/3 does, and /dev/stdout, which links to one."""
    folder = os.path.realpath(os.path.dirname(path))
    if re.fullmatch(r"/dev/fd|/proc/\d+(/task/\d+)?/fd", folder):
        return True
    return os.path.islink(path) and names_a_descriptor(os.path.join(folder, os.readlink(path)))


def replace(target: str, earlier: os.stat_result | None, write: Writer) -> None:
    """Write a draft beside the target, and rename it once it is on the disk."""
    draft = os.path.join(os.path.dirname(target), f".hopfield-{os.urandom(8).hex()}.tmp")
    mode, only_copy = earlier.st_mode & 0o777 if earlier else 0o666, False
    try:
        with open(draft, "x+b", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            can_stand_in = earlier is None or takes_on(draft, target, earlier)
            write(file)
            flush_to_disk(file)
            if not can_stand_in:
                file.seek(0)
                only_copy = True
                with open(target, "wb") as original:
                    shutil.copyfileobj(file, original)
                    flush_to_disk(original)
                only_copy = False
                return
        os.replace(draft, target)
    finally:
        if not only_copy:
            with suppress(OSError):
                os.unlink(draft)


def takes_on(draft: str, target: str, earlier: os.stat_result) -> bool:
    """Give the draft the target's owner and permissions. False if it cannot pass for the target."""
    with suppress(OSError):  # some file systems have no permissions
        shutil.copystat(target, draft)
    own = os.stat(draft)
    if (own.st_uid, own.st_gid) != (earlier.st_uid, earlier.st_gid):
        try:
            os.chown(draft, earlier.st_uid, earlier.st_gid)
        except OSError:
            return False
    return earlier.st_nlink <= 1


def flush_to_disk(file: IO[bytes]) -> None:
    file.flush()
    os.fsync(file.fileno())
