"""A copy that was broken off."""

import logging

import pytest

import mcfmt
from mcfmt.data.measurements import warn_of_left_out

HEADER = "source,detector,fluorescence,excitation\n"
ROWS = [f"S{s},D{d},{100 + s * d},{9000 + d}\n" for s in range(1, 5) for d in range(10, 14)]


@pytest.mark.parametrize("delimiter", ",;\t")
def test_a_cut_anywhere_in_a_row_is_named_and_a_whole_file_needs_no_line_break(tmp_path, delimiter):
    path = tmp_path / "scan.csv"
    for kept in range(1, len(ROWS[9])):
        path.write_text((HEADER + "".join(ROWS[:9]) + ROWS[9][:kept]).replace(",", delimiter))
        with pytest.raises(mcfmt.InputError, match=r"row 11: the file ends in the middle"):
            mcfmt.read_measurements(path)
    path.write_text((HEADER + "".join(ROWS)).replace(",", delimiter).rstrip())
    assert len(mcfmt.read_measurements(path).pairs) == 16


@pytest.mark.parametrize(("source", "level"), [("S1", "INFO"), ("S2", "WARNING")])
def test_missing_pairs_warn_only_if_an_optode_has_none_left(caplog, source, level):
    data = mcfmt.Measurements([("S1", "D1"), ("S3", "D2")], [1, 2])
    with caplog.at_level(logging.INFO, "mcfmt"):
        warn_of_left_out(data._with(left_out=[((source, "D2"), "missing")]), "scan")
    assert [(each.levelname, each.message[-9:]) for each in caplog.records] == [
        (level, "1 missing")
    ]
