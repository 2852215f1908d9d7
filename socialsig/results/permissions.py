"""Results are private to their owner, but for those inside a folder that was set up for a group."""

import os
import stat
from contextlib import suppress
from pathlib import Path

_DEFAULT_ACL = "system.posix_acl_default"


def make_folder(folder: Path) -> None:
    """Make `folder` and those above it that are missing."""
    if not folder.is_dir():
        make_folder(folder.parent)
        with suppress(FileExistsError):
            folder.mkdir(0o700)
            restrict(folder)
        if not folder.is_dir():
            raise NotADirectoryError(f"{folder} is a file")


def restrict(folder: Path) -> None:
    """Close a folder to everyone but its owner and, where it is shared, its group."""
    with suppress(OSError):  # It may be someone else's, or on a file system that has no permissions.
        folder.chmod(0o2770 if is_shared(folder.parent) else 0o700)


def opener(path: str, flags: int) -> int:
    """For `open`. A file that it creates gets its permissions before anything is written to it."""
    is_new = not os.path.lexists(path)
    descriptor = os.open(path, flags, 0o600)
    if is_new and is_shared(Path(path).parent):
        with suppress(OSError):
            Path(path).chmod(0o660)
    return descriptor


def touch(path: Path) -> None:
    """Create an empty file for another library to write, unless it exists."""
    with open(path, "ab", opener=opener):
        pass


def is_shared(folder: Path) -> bool:
    """Whether it passes a group on to new files: by its setgid bit, or by a default ACL."""
    if folder.stat().st_mode & stat.S_ISGID:
        return True
    with suppress(AttributeError, OSError):
        return _DEFAULT_ACL in os.listxattr(folder)
    return False
