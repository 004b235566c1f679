"""Bytes to text."""

import numpy as np
import pytest

from mcfmt import InputError
from mcfmt.text import read_text


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize(
    "text", ["", "name: é\n", "x (µm)", "# 37 °C\r\n", ",0°,90°,180°\n0°,1,2,3\n", "Cœur;µs´\n"]
)
def test_short_files_keep_their_letters(tmp_path, encoding, text):
    (tmp_path / "a.txt").write_bytes(text.encode(encoding))
    assert read_text(tmp_path / "a.txt") == text


def test_bytes_that_are_not_text_are_refused(tmp_path):
    (tmp_path / "a.csv").write_bytes(np.random.default_rng(0).bytes(500))
    with pytest.raises(InputError, match=r"a\.csv: is not text"):
        read_text(tmp_path / "a.csv")
