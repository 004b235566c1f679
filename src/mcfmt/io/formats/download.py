"""Fetch public data, and hold it to its checksum."""

import http.client
import shutil
import urllib.request
from pathlib import Path

from mcfmt.atomic import replacing
from mcfmt.digest import digest_of_file
from mcfmt.errors import InputError

_TIMEOUT_SECONDS = 60


def verify(path: Path, sha256: str) -> None:
    if digest_of_file(path) != sha256:
        raise InputError(
            f"{path}: its SHA-256 is not the study's; delete the file to download it again, "
            "or correct sha256 in the study"
        )


def download(url: str, sha256: str, path: str | Path) -> None:
    with replacing(path) as scratch:
        try:
            with (
                urllib.request.urlopen(url, timeout=_TIMEOUT_SECONDS) as response,
                scratch.open("wb") as file,
            ):
                shutil.copyfileobj(response, file)
        except (OSError, http.client.HTTPException) as error:
            raise InputError(
                f"{url}: {error}; fetch it another way and save it as {path}, "
                "or point data_dir at a copy"
            ) from None
        if (found := digest_of_file(scratch)) != sha256:
            raise InputError(f"{url}: its SHA-256 is {found}; check url and sha256 in the study")
