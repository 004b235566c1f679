"""Keep what takes seconds to make, for every command and job that plans its study."""

import gzip
import logging
import pickle
import threading
from collections.abc import Callable
from contextlib import suppress
from logging.handlers import BufferingHandler
from pathlib import Path
from typing import TypeVar

from mcfmt.atomic import cache_folder, replacing
from mcfmt.digest import digest_of, digest_of_code
from mcfmt.errors import InputError

logger = logging.getLogger(__name__)

Made = TypeVar("Made")

_PACKAGE = Path(__file__).parents[2]
# What is made of each kind depends on these packages.
_CODE = {
    "anatomies": ("scene", "io/formats", "study/geometry", "study/schema"),
    "scans": ("analysis", "data", "fem", "io/formats", "scene", "study"),
}


def kept(key: str, make: Callable[[], Made], kind: str = "anatomies") -> Made:
    """Return what `make` gave for this key and this code, and repeat what it warned of."""
    code = digest_of_code(*(_PACKAGE / part for part in _CODE[kind]))
    path = cache_folder() / kind / f"{digest_of(key, code)}.gz"
    with suppress(Exception):  # whatever is wrong with it, it can be made again
        made, warnings = pickle.loads(gzip.decompress(path.read_bytes()))
        for warning in warnings:
            logger.warning("%s", warning)
        return made
    thread, handler = threading.get_ident(), BufferingHandler(10**6)
    handler.addFilter(lambda record: record.thread == thread and record.levelno >= logging.WARNING)
    logging.getLogger("mcfmt").addHandler(handler)
    try:
        made = make()
    finally:
        logging.getLogger("mcfmt").removeHandler(handler)
    warnings = [record.getMessage() for record in handler.buffer]
    with suppress(InputError), replacing(path) as scratch:  # a read-only home costs only time
        scratch.write_bytes(gzip.compress(pickle.dumps((made, warnings)), 1))
    return made
