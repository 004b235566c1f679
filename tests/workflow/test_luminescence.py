"""From tables or frames of bands to amounts, and to the report."""

import glowing_slab as slab
import pytest
from commands import mcfmt, table, write_study


@pytest.mark.slow
def test_a_cohort_gives_each_animals_photons_a_second(tmp_path):
    data, factors = slab.scan(), {"a": 1, "b": 3}
    for name, factor in factors.items():
        rows = (
            f"{d},{b},{factor * x}\n" for (b, d), x in zip(data.pairs, data.values, strict=True)
        )
        (tmp_path / f"{name}.csv").write_text("detector,band,light\n" + "".join(rows))
    places = ("{},{},{},{}\n".format(x.name, *x.position) for x in slab.DETECTORS)
    (tmp_path / "optodes.csv").write_text("name,x,y,z\n" + "".join(places))
    (tmp_path / "cohort.csv").write_text(
        "case,measurements,animal,group,day\na,a.csv,1,control,0\nb,b.csv,2,treated,0\n"
    )
    box = {"box": {"low": [0, 0, 0], "high": [14, 14, 8]}, "tissue": "body"}
    study = {
        "photons": 5000,
        "anatomy": {"voxel": 1, "shapes": [box]},
        "luminescence": {"spectrum": slab.SPECTRUM},
        "detectors": [{"file": "optodes.csv", "direction": [0, 0, 1], "radius": 1}],
        "measurements": {"calibrated": True},
        "cohort": "cohort.csv",
        "amounts": {"tumour": {"sphere": {"centre": [7, 7, 4], "radius": 3}}},
    }
    printed = mcfmt(
        "run", write_study(tmp_path / "s.yaml", study), "--until", "cohort_tables", cwd=tmp_path
    )
    assert "warn" not in printed.lower()
    for row in table(tmp_path / "results/s/tables/amounts.csv"):
        true = slab.FLUX * factors[row["case"]]
        assert float(row["low"]) < true < float(row["high"])
        assert float(row["amount"]) == pytest.approx(true, rel=0.25)
        assert float(row["surface_flux"]) < true / 2
        assert (row["unit"], row["verdict"]) == ("photons/s", "ok")
    (groups,) = table(tmp_path / "results/s/tables/groups.csv")
    assert float(groups["ratio"]) == pytest.approx(3, rel=0.05)


@pytest.mark.long
def test_the_starter_finds_its_light_and_reports_it(tmp_path):
    mcfmt("init", "--example", "luciferase", cwd=tmp_path)
    printed = mcfmt("run", cwd=tmp_path)
    assert "warn" not in printed.lower()
    assert "control: no light detected" in printed
    tumour, _ = table(tmp_path / "results/study/tables/amounts.csv")
    assert float(tumour["amount"]) == pytest.approx(1e8, rel=0.2)
    assert float(tumour["low"]) < 1e8 < float(tumour["high"])
    page = (tmp_path / "results/study/report.html").read_text()
    assert "How much light is there?" in page
    assert "The bioluminescence emission was reconstructed from one scan" in page
