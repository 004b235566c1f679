"""Which verdicts a user is shown."""

from types import SimpleNamespace

import pytest

from mcfmt.analysis.checks import Check, fits
from mcfmt.pipeline.checking import checks_of_case


def test_once_geometry_fails_no_cure_is_given_for_its_symptoms():
    optics = Check("optics", "warn", "put the fitted values into the study")
    geometry = Check("geometry", "ok", "it fades"), Check("geometry", "fail", "correct the places")
    rows = [row for own in geometry for row in checks_of_case("a", [own], {"mc": [optics]}).rows]
    assert [(row["verdict"], row["detail"]) for row in rows if row["check"] == "optics"] == [
        optics[1:],
        ("untested", "mend `geometry` first"),
    ]


@pytest.mark.parametrize(("sought", "verdict"), [(10, "ok"), (2, "warn"), (-0.1, "warn")])
def test_other_dye_is_always_named_but_warns_only_if_it_rivals_the_regions(sought, verdict):
    stray, region = (SimpleNamespace(amount=x, low=0.5, centroid=(1, 2, 3)) for x in (1, sought))
    check = fits.check_strays([stray], [region], fits.Unit("pmol"))
    assert check.verdict == verdict
    assert "1 pmol (at least 0.5 pmol) near (1, 2, 3)" in check.detail
