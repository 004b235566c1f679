"""Refuse work that cannot fit in this machine's memory, before any of it is done."""

import os
from functools import cache
from pathlib import Path

from mcfmt.errors import InputError


@cache
def installed() -> int:
    """In bytes: the machine's memory, or a container's share of it."""
    limits = [os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")]
    for name in ("memory.max", "memory/memory.limit_in_bytes"):
        path = Path("/sys/fs/cgroup", name)
        if path.exists() and (text := path.read_text().strip()).isdecimal():
            limits.append(int(text))
    return min(limits)


def require(size: float, work: str, cure: str) -> None:
    if size > installed():
        raise InputError(
            f"{work} would need about {size / 1e9:.3g} GB of memory, and this machine has "
            f"{installed() / 1e9:.3g} GB; {cure}"
        )
