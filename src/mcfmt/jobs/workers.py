"""Processes that each run one script after another, and so import the libraries only once."""

import atexit
import ctypes
import gc
import os
import pickle
import subprocess
import sys
import threading
from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from mcfmt.jobs.job import own_process

_THREADS = [f"{name}_NUM_THREADS" for name in ("OMP", "OPENBLAS", "MKL")]
_IDLE_SECONDS = 4


class Named(dict[str, Any]):
    """A job's inputs, outputs or wildcards, for a process that has not imported Snakemake."""

    def __getattr__(self, name: str) -> Any:
        if name not in self:
            raise AttributeError(name)
        return self[name]


def run_script(path: Path, snakemake: SimpleNamespace) -> None:
    exec(compile(path.read_bytes(), path, "exec"), {"snakemake": snakemake})


class _Worker:
    def __init__(self, threads: int) -> None:
        replies, its_end = os.pipe()
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__, str(its_end)],
            stdin=subprocess.PIPE,
            pass_fds=[its_end],
            env=os.environ | dict.fromkeys(_THREADS, str(threads)),
        )
        os.close(its_end)
        self._replies = os.fdopen(replies, "rb", 0)

    def run(self, path: Path, snakemake: SimpleNamespace) -> None:
        """A script that fails ends its process, which has told the cause."""
        assert self._process.stdin
        with suppress(BrokenPipeError):
            # The environment holds the folders that the run has claimed by now.
            pickle.dump((path, snakemake, dict(os.environ)), self._process.stdin)
            self._process.stdin.flush()
        if not self._replies.read(1):
            raise subprocess.CalledProcessError(self.close(), path.name)

    def close(self) -> int:
        self._process.communicate()
        self._replies.close()
        return self._process.returncode


class Workers:
    """A job takes an idle worker that has its number of threads, or else starts one.

    One that stays idle ends, since its libraries take 150 MB.
    """

    def __init__(self) -> None:
        self._idle = defaultdict[int, list[tuple[_Worker, object]]](list)
        atexit.register(self.close)

    def run(self, path: Path, names: Mapping[str, Any]) -> None:
        """`names` are the `locals()` of a `run:` block."""
        snakemake = SimpleNamespace(
            **{key: _named(names[key]) for key in ("input", "output", "wildcards", "resources")},
            params=Named(settings=names["params"].settings),
            log=[str(names["log"][0])],
            rule=names["rule"],
            threads=names["threads"],
        )
        idle = self._idle[snakemake.threads]
        try:
            worker, _ = idle.pop()
        except IndexError:
            worker = _Worker(snakemake.threads)
        worker.run(path, snakemake)
        idle.append(wait := (worker, object()))

        def retire() -> None:
            with suppress(ValueError):  # a job has taken it
                idle.remove(wait)
                worker.close()

        timer = threading.Timer(_IDLE_SECONDS, retire)
        timer.daemon = True
        timer.start()

    def close(self) -> None:
        for idle in self._idle.values():
            while idle:
                idle.pop()[0].close()


def _named(items: Any) -> Named:
    def plain(value: Any) -> Any:
        if isinstance(value, list):
            return list(map(plain, value))
        return str(value) if isinstance(value, str) else value

    return Named({name: plain(value) for name, value in items.items()})


def _serve(replies: int) -> None:
    """Until the run ends, however it does."""
    with own_process():
        while sys.stdin.buffer.peek(1):  # type: ignore[union-attr]
            path, snakemake, environment = pickle.load(sys.stdin.buffer)
            os.environ.update({k: v for k, v in environment.items() if k not in _THREADS})
            modules = len(sys.modules)
            run_script(path, snakemake)
            del snakemake
            gc.collect()  # figures have cycles
            if len(sys.modules) > modules:
                gc.freeze()  # searching the libraries again would take 0.1 s a script
            with suppress(AttributeError):  # glibc alone would keep all that a fit has freed
                ctypes.CDLL(None).malloc_trim(0)
            with suppress(BrokenPipeError):
                os.write(replies, b".")


if __name__ == "__main__":
    _serve(int(sys.argv[1]))
