"""Keep compiled code on disk, where many nodes may write at once, or none may."""

import hashlib
import logging
import pickle
from functools import cache
from typing import Any

logger = logging.getLogger(__name__)


def cached(function: Any) -> Any:
    """For a jitted function, in place of Numba's `cache=True`."""
    if hasattr(function, "enable_caching"):  # not under NUMBA_DISABLE_JIT, or the CUDA simulator
        try:
            function.enable_caching()
        except RuntimeError:  # Numba found no folder to write in
            _warn_once()
        else:
            function._cache._cache_file = _FileForEachKey(function._cache._cache_file)
    return function


@cache
def _warn_once() -> None:
    logger.warning(
        "compiled code cannot be saved, so each start compiles it again; "
        "set NUMBA_CACHE_DIR to a folder that you can write to"
    )


class _FileForEachKey:
    """Numba numbers its files through an unlocked index, so two writers can take one number, and
    one then runs code made for the other's CPU. A name made from the key needs no index."""

    def __init__(self, files: Any) -> None:
        self._files = files

    def _name(self, key: Any) -> str:
        """The key holds the argument types, the CPU or GPU, and the closure."""
        identity = repr((key, self._files._version, self._files._source_stamp))
        stem = self._files._index_name.removesuffix(".nbi")
        return f"{stem}.{hashlib.sha256(identity.encode()).hexdigest()[:32]}.nbc"

    def load(self, key: Any) -> Any:
        try:
            return self._files._load_data(self._name(key))
        except (OSError, EOFError, pickle.UnpicklingError):  # absent, or cut short by a crash
            return None

    def save(self, key: Any, data: Any) -> None:
        try:
            self._files._save_data(self._name(key), data)  # written aside, then renamed
        except OSError:
            _warn_once()
