"""Write files whole or not at all."""

import errno
import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from mcfmt.errors import InputError

PARTIAL_FILES = ".*.partial"
_FULL = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def cache_folder() -> Path:
    """For what is kept between runs, and can be made again."""
    caches = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")  # noqa: PTH111
    return Path(caches, "mcfmt")


@contextmanager
def replacing(path: str | Path) -> Iterator[Path]:
    """Yield a scratch path that becomes `path` once the block has ended without an error."""
    target = Path(path)
    scratch = target.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        yield scratch
        with scratch.open("rb+") as written:
            os.fsync(written.fileno())
        scratch.replace(target)
    except OSError as error:
        cure = "free some space" if error.errno in _FULL else "check the folder"
        raise InputError(
            f"{target}: cannot be written: {os.strerror(error.errno) if error.errno else error}; "
            f"{cure} and run again. Finished files are kept"
        ) from None
    finally:
        with suppress(OSError):
            scratch.unlink()
