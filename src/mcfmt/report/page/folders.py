"""Keep a user's folders out of a page that gets mailed."""

import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any


def _absolute_in(keys: Any) -> Iterator[Path]:
    if isinstance(keys, str):
        yield from [Path(keys)] * keys.startswith("/")
    elif isinstance(keys, Mapping | list):
        for each in keys.values() if isinstance(keys, Mapping) else keys:
            yield from _absolute_in(each)


class Folders:
    """Those `given`, which come first, and those of the absolute paths in a study's `keys`."""

    digest = ""  # a study that has only moved keeps its report

    def __init__(self, given: Iterable[Path] = (), keys: Any = None) -> None:
        named = sorted({path.parent for path in _absolute_in(keys)}, reverse=True)
        folders = [re.escape(f"{each}/") for each in (*given, *named) if each.name]
        self._pattern = re.compile(rf"(?<![\w./+-])(?:{'|'.join(folders) or '(?!)'})")

    def removed_from(self, text: Any) -> Any:
        """Markup, pictures and what is no text are left as they are."""
        is_plain = type(text) is str and not text.startswith("data:image/")
        return self._pattern.sub("", text) if is_plain else text
