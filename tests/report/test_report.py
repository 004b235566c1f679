"""The HTML report, apart from the workflow and the browser."""

import html
import json
import re
from dataclasses import replace

import numpy as np
import pytest
from cohorts import write_cohort
from commands import ROOT
from hypothesis import given
from hypothesis import strategies as st
from reports import HOSTILE, amount, check, cohort_page, compared, image, subject, table

from mcfmt import Results
from mcfmt.analysis.checks.fits import check_shadow
from mcfmt.analysis.groups import Design
from mcfmt.launch.start import validated
from mcfmt.pipeline.cohort import draw_course
from mcfmt.pipeline.findings import with_interval
from mcfmt.report.figures import amounts as amounts_figure
from mcfmt.report.figures import cohort as cohort_figure
from mcfmt.report.figures import numbers, slices, style
from mcfmt.report.page import answer, methods
from mcfmt.report.page.folders import Folders
from mcfmt.report.page.notation import decimals_for, power_of, written
from mcfmt.report.page.rendering import Work, render
from mcfmt.report.stored_tables import read_rows


def words(page):
    bare = re.sub(r"(?s)<(script|style).*?</\1>|<[^>]*>", " ", page)
    return " ".join(html.unescape(bare).split())


def page_of(folder, amounts, checks=(), **more):
    files = [table(folder, "amounts", amounts)] + (
        [table(folder, "checks", checks)] if checks else []
    )
    cases = list(dict.fromkeys(row["case"] for row in amounts))
    return words(render(subject(cases, **more), dict.fromkeys(files)))


def page_of_groups(folder, rows, **design):
    files = table(folder, "amounts", rows), compared(folder, **design)
    return render(subject(list(dict.fromkeys(row["case"] for row in rows))), dict.fromkeys(files))


def scans_of(days, **more):
    """`days[day][group]` has each animal's amount."""
    return [
        amount(f"{group}{k}_{day}", group=group, animal=f"{group}{k}", day=day, data="measured")
        | {"amount": value, "low": value / 2, "high": value * 2}
        | more
        for day, groups in days.items()
        for group, values in groups.items()
        for k, value in enumerate(values)
    ]


def test_it_opens_with_the_amounts_and_the_worst_verdict_and_ends_with_its_methods(tmp_path):
    amounts = [amount(), amount(region="-control", value=0.001), amount(region="a", verdict="fail")]
    checks = [
        check("main", "misfit", "untested", "there are too few pairs"),
        check("main", "photons"),
        check("main", "region -control", "fail", "add optodes"),
    ]
    text = page_of(tmp_path, amounts, checks)
    in_order = [
        "1 check failed",
        "∫ yield dV (mm²)",
        "tumour 0.0200 0.0150 to 0.0260 1.0, −2.0, 3.0 ✓ passed",
        " -control 0.00100 −0.00400 to 0.00700 none above the background; "
        "the limit of detection is 0.00400 mm²",
        "a 0.0200 0.0150 to 0.0260 do not use ✕ failed",
        "✕ failed Can the instrument see “-control”? add optodes",
        "not tested Does the model explain the emitted light?",
        "The evidence",
        "It was made up. The software was mcfmt",
    ]
    places = [text.index(part) for part in in_order]
    assert places == sorted(places)
    assert text.endswith("[1] Mölder et al., F1000Research 10, 33 (2021).")


def test_dyes_stay_apart_and_lifetimes_and_picomoles_are_given(tmp_path):
    def row(dye, pmol, lifetime):
        dose = {"pmol": pmol, "pmol_low": pmol - 1, "pmol_high": pmol + 2, "pmol_least": 0.8}
        decay = {f"lifetime_ns{end}": lifetime * k for end, k in ends.items()}
        return amount(dye=dye, true_amount=0.021, **dose, **decay)

    ends = {"": 1, "_low": 0.9, "_high": 1.1}
    text = page_of(tmp_path, rows := [row("Cy7", 4.0, 0.5), row("ICG", 1234.5, np.nan)])
    assert "tumour Cy7 4.00 3.00 to 6.00 0.500 0.450 to 0.550 4.20 " in text
    assert "tumour ICG 1,230 1,230 to 1,240 0 " in text
    said = answer.of(read_rows(table(tmp_path, "amounts", rows)), True).in_words()
    assert next(said) == (
        "tumour, Cy7: 4.00 pmol (95% interval 3.00 to 6.00); lifetime 0.500 ns (0.450 to 0.550)"
    )
    found = Results(tmp_path).amounts
    assert found.dye.tolist() == ["Cy7", "ICG"]
    np.testing.assert_allclose(found.lifetime_ns_high, [0.55, np.nan])

    rows = [each | {"data": "simulated"} for each in rows]
    figure = amounts_figure.intervals(rows, study="s", calibrated=True)
    names = [label.get_text() for label in figure.axes[0].get_yticklabels()]
    assert names == ["tumour, Cy7", "tumour, ICG"]
    assert [axes.get_xlabel() for axes in figure.axes] == ["dye (pmol)", "lifetime (ns)"]
    drawn = [each["x"] for each in numbers.plotted(figure) if each["series"] == "lifetime"]
    np.testing.assert_equal(drawn, [0.5, np.nan])


def test_a_cohort_names_the_cases_that_failed_or_are_in_doubt(tmp_path):
    checks = [check("a", "misfit"), check("b", "misfit", "warn", "too large")]
    checks.append(check("c", "case", "fail", "it is left out"))
    text = page_of(tmp_path, [amount("a"), amount("b")], checks, failed={"c": "c.csv is empty"})
    assert (
        "1 of 3 scans is left out, and counts in no mean. c gave no result: c.csv is empty" in text
    )
    assert "In the rest: No check failed, but they gave 1 warning, in b." in text
    assert "b : too large passed in 1 case" in text


@pytest.mark.parametrize(
    ("treated", "said"),
    [
        (
            (1, 2, 4),
            "in control (95% interval 0.021 to 0.481, p = 0.015). The groups differ.",
        ),
        ((8, 16, 32), "p = 0.713). A difference of this size may be chance."),
    ],
)
def test_the_groups_are_compared_in_a_sentence_on_the_last_day(tmp_path, treated, said):
    alike = {"control": (10, 20, 40), "treated": (10, 20, 40)}
    rows = scans_of({"3": alike, "14": alike | {"treated": treated}})
    text = words(page_of_groups(tmp_path, rows))
    assert "tumour, day 14: the ∫ yield dV in treated is" in text
    assert said in text
    assert "3 20.0 n = 3 20.0 n = 3 1.00" in text
    assert "by Welch's t-test on the logarithms" in text


def test_the_sentence_is_of_the_last_day_with_a_test_and_names_what_it_left_out(tmp_path):
    first = {"control": (10, 20, 40), "treated": (1, 2, 4, 99)}
    rows = scans_of({"3": first, "14": {"control": (10, 20, 40), "treated": (1, 4)}})
    rows[6]["verdict"] = "fail"
    text = words(page_of_groups(tmp_path, rows))
    assert "day 3: the ∫ yield dV in treated is 0.100 times that in control (95% interval" in text
    assert "The groups differ. Left out: treated3_3." in text
    text = words(page_of_groups(tmp_path, rows[7:]))
    assert "is 0.10 times that in control. There is no test (too few animals" in text


def test_light_that_grows_ten_thousandfold_can_be_read_on_every_day(tmp_path):
    days = {
        day: {"control": [4.6 * x], "treated": [2.3 * x]} for day, x in (("0", 1e5), ("28", 1e9))
    }
    text = words(page_of_groups(tmp_path, scans_of(days, unit="photons/s")))
    assert "day 28: the emission in treated is 0.50 times" in text
    assert "treated (× 10⁹ photons/s)" in text
    assert "0 0.00023 n = 1 0.00046 n = 1 0.50 28 2.30000 n = 1" in text
    assert "tumour 0.00046 0.00023 to 0.00092" in text
    assert "tumour 4.60000 2.30000 to 9.20000" in text
    assert not re.search("dye|yield|fluorescence", text.partition("The run")[0])
    (axes,) = draw_course(tmp_path / "tables/amounts.csv", "s", True, Design()).axes
    assert (axes.get_yscale(), axes.get_ylabel()) == ("log", "emission (photons/s)")


def test_with_a_region_to_divide_by_the_page_and_its_plot_show_that_ratio(tmp_path):
    days = {"7": {"control": (1, 2, 4), "treated": (1, 2, 4)}}
    rows = scans_of(days, region="muscle", **with_interval("ratio", [np.nan] * 3), over="")
    for row, ratio in zip(scans_of(days, over="muscle"), (20, 40, 80, 5, 10, 20), strict=True):
        rows.append(row | with_interval("ratio", (ratio, ratio / 2, ratio * 2)))
    page = page_of_groups(tmp_path, rows, quantity="ratio")
    assert "the ratio to muscle in treated is 0.250 times that in control" in words(page)
    assert '<option value="tumour" selected>' in page
    figure = draw_course(tmp_path / "tables/amounts.csv", "s", True, Design(quantity="ratio"))
    assert [(a.get_xlabel(), a.get_ylabel()) for a in figure.axes] == [("group", "ratio to muscle")]
    drawn = {row["series"]: row["y"] for row in numbers.plotted(figure)}
    assert (drawn["control: mean"], drawn["treated: mean"]) == pytest.approx((40, 10))


def test_a_dye_in_picomoles_keeps_its_unit_beside_one_that_has_none(tmp_path):
    days, pmol = {"7": {"control": [1], "treated": [1]}}, with_interval("pmol", (30, 20, 40))
    rows = scans_of(days, dye="Cy7", **pmol) + scans_of(days, dye="skin")
    text = words(page_of_groups(tmp_path, rows))
    assert "treated (pmol) control (pmol) ratio 7 30.0 n = 1" in text
    assert "treated (mm²) control (mm²) ratio 7 1.00 n = 1" in text


def test_totals_stand_beside_the_amount(tmp_path):
    known = {"pmol": 4, "total_pmol": 6, "concentration": 0.2, "percent_id_per_g": 10}
    ends = {"": 1, "_low": 0.5, "_high": 2}
    row = amount(
        pmol_least=1, total=1, **{k + e: x * f for k, x in known.items() for e, f in ends.items()}
    )
    text = page_of(tmp_path, [row])
    assert "total dye (pmol) 95% interval uptake (%ID/g)" in text
    assert "tumour 4.00 2.00 to 8.00 6.0 3.0 to 12.0 10.0 5.0 to 20.0" in text
    assert "%ID/g is that over the dose" in text


@given(st.lists(st.floats(-1, 1), min_size=1, max_size=4), st.integers(-12, 12))
def test_numbers_that_are_compared_share_one_notation(shares, order):
    values = np.multiply([1, *shares], 3.0 * 10.0**order)
    power = power_of(values)
    texts = [written(value, decimals_for(values[:1], power), power) for value in values]
    assert len({len(text.partition(".")[2]) for text in texts}) == 1
    assert max(map(len, texts)) <= 8
    read = [float(text.replace("−", "-").replace(",", "")) * 10.0**power for text in texts]
    assert read == pytest.approx(values, abs=0.002 * values[0])


def test_no_folder_of_the_users_is_in_the_page(tmp_path):
    keys = {"cases": {"b": {"file": "/mnt/Ann's scans/b.csv"}}}
    about = subject(["a"], failed={"b": "/mnt/Ann's scans/b.csv: is empty"})
    about = replace(about, settings=about.settings | keys, folders=Folders([tmp_path], keys))
    jobs = [Work("import_measurements", "a.h5", 1, [f"{tmp_path}/m1/a.csv: 1/mm is odd"], "a")]
    text = words(render(about, {}, jobs))
    assert "b gave no result: b.csv: is empty" in text
    assert " m1/a.csv: 1/mm is odd" in text
    assert "Ann" not in text


def test_the_methods_count_wild_pairs_and_tell_of_self_absorption():
    checks = [check(case, "wild pairs") for case in "ab"]
    for case, share in (("a", 0.02), ("b", 0.11)):
        checks.append(check(case, *check_shadow(share, solved=share > 0.03, dye_known=True)))
    assert list(methods.outcome([], checks, [], [{"case": "b"}] * 3, unread=0)) == [
        "Readings that disagreed with the rest were left out (3 in 1 of the scans).",
        "The dye's absorption of its own light, about 2 to 11%, was solved for in 1 of the scans.",
        "No scan was excluded.",
    ]


def test_a_failed_scan_is_marked_everywhere_and_counts_in_no_mean(tmp_path):
    scans = {"a": (0.02, "ok"), "b": (0.04, "warn"), "mirrored": (0.9, "fail")}
    rows = [
        amount(case, value=value, verdict=verdict, group="treated", data="measured")
        for case, (value, verdict) in scans.items()
    ]
    checks = [check(case, "geometry", verdict) for case, (_, verdict) in scans.items()]
    text = page_of(tmp_path, rows, checks)
    assert "mirrored failed the check of geometry: as it should be" in text
    assert "Excluded were 1 of the 3 scans: 1 failed the check of geometry." in text
    assert "mirrored (failed)" in text
    stored = read_rows(tmp_path / "tables/amounts.csv")
    figure = cohort_figure.course(stored, study="s", calibrated=True)
    assert {text.get_text().strip() for text in figure.axes[0].texts} == set(scans)
    drawn = numbers.plotted(figure)
    heights = {each["series"]: each["y"] for each in drawn if np.isfinite(each["y"])}
    assert heights["treated: mean"] == pytest.approx((0.02 * 0.04) ** 0.5)
    assert figure.axes[0].get_ylim()[1] < 0.05
    labels = amounts_figure.intervals(rows, study="s", calibrated=True).axes[0].get_yticklabels()
    assert [label.get_text().endswith("(failed)") for label in labels] == [False, False, True]
    *_, said = answer.of(stored, True).in_words()
    assert "failed its checks, so do not use its 0.9000 mm²" in said


def test_the_surface_flux_stands_beside_the_amount_where_it_is_known(tmp_path):
    assert "surface flux" not in page_of(tmp_path, [amount()])
    text = page_of(tmp_path, [amount(surface_flux=3.4709e10)])
    assert "surface flux (× 10¹⁰ photons/s)" in text
    assert " 3.47 " in text


def test_the_console_says_what_no_dye_means(tmp_path):
    (said,) = answer.of(read_rows(table(tmp_path, "amounts", [amount(value=0)])), True).in_words()
    assert said.startswith(
        "tumour: no dye detected above the background, 0.00000 mm² (95% interval"
    )
    assert said.endswith("; the limit is 0.00400 mm²")


def test_a_large_cohort_stays_brief_and_names_every_case_in_doubt(tmp_path):
    cases = [f"m{k}" for k in range(20)]
    checks = [check(case, "misfit", "warn", "too large") for case in cases[:6]]
    text = page_of(tmp_path, list(map(amount, cases)), checks)
    assert "Scroll the table for all 20 scans" in text
    assert "m3 : too large also m4, m5 (tables/checks.csv)" in text


def test_users_text_stays_text_and_nothing_is_fetched(tmp_path):
    page, _ = cohort_page(tmp_path)
    assert "<img src=x" not in page
    assert words(page).count(HOSTILE) > 8
    assert not re.search(r'(src|href)="(?!data:|#)', page)


def test_the_methods_follow_the_study(tmp_path):
    def paragraph(study, *settings):
        return methods.written(methods.account_of(validated(study, settings)))

    text, papers = paragraph(write_cohort(tmp_path), "uncertain={optics: 0.3}")
    assert "3 scans, with 4 sources and 6 detectors" in text
    assert "3,000 photons each" in text
    assert "Born ratio [2]" in text
    assert "prior SD 0.3 in" in text
    assert [paper[:4] for paper in papers] == ["Quan", "Ntzi", "Möld"]
    text, papers = paragraph(ROOT / "config/small.yaml", "methods=[fem]")
    assert "one scan of simulated data" in text
    assert "finite elements [1]" in text
    assert not re.search("Monte Carlo|interval|dyes|lifetime", text)
    assert "split among 2 dyes" in paragraph(ROOT / "config/two_lifetimes.yaml")[0]
    assert "yield of 0.2 and the 50%" in paragraph(ROOT / "config/fibres/study.yaml")[0]
    text, _ = paragraph(ROOT / "config/luciferase/study.yaml")
    assert "The light above the background in each region" in text
    assert not re.search("dye|yield|fluorescence|sources", text)
    assert "lifetime was fitted" in paragraph(ROOT / "config/pulsed.yaml")[0]


@pytest.mark.long
def test_48_mice_that_pack_badly_stay_under_20_megabytes(tmp_path):
    random, cases = np.random.default_rng(1), [f"m{k}" for k in range(48)]
    shape, files, sceneries = (26, 60, 20), {}, []
    noisy = slices.Field(random.random(shape), np.zeros(3), np.ones(3))
    figure = slices.side_by_side({"noise": noisy}, np.ones(3), label="yield", title="a figure")
    style.save(figure, [str(picture := tmp_path / "one.png")])
    for case in cases:
        labels = random.integers(0, 4, shape).repeat(2, 0).repeat(2, 1).repeat(2, 2)
        regions = {"tumour": {"centre": [5, 30, 30], "radius": 4}}
        own, scenery = image(tmp_path, case, *random.random((2, *shape)), labels, regions)
        sceneries.append(scenery)
        files |= own | {
            table(tmp_path, f"left_out_{case}", [{"why": "saturated" * 5}] * 2000): case
        }
        for name in ("slices", "overlay", "lcurve", "prediction", "sensitivity", "deviation"):
            files[path := tmp_path / f"figures/{name}_{case}_mc.png"] = case
            path.parent.mkdir(exist_ok=True)
            path.hardlink_to(picture)
    assert sum(path.stat().st_size for path in files) > 30e6
    page = render(subject(cases), files, [], sceneries)
    assert len(page.encode()) < 20e6
    assert page.count("<figure data-case") == 6 * 48
    packed = json.loads(re.search(r'id="viewer-data">(.*?)</script>', page)[1])
    assert [each["name"] for each in packed["cases"]] == cases


def test_it_gives_the_version_of_the_library_that_is_first_on_the_path(tmp_path, monkeypatch):
    record = tmp_path / "first/numpy-99.1.dist-info"
    record.mkdir(parents=True)
    (record / "METADATA").write_text("Name: numpy\nVersion: 99.1\n")
    monkeypatch.syspath_prepend(record.parent)
    assert "NumPy 99.1" in render(subject(), {})


def test_a_warning_stands_once_with_its_files_and_stays_text():
    jobs = [Work("greens", f"{k}.h5", 1, ["<b> is dark"]) for k in range(9)]
    page = render(subject(), {}, jobs)
    assert page.count("&lt;b&gt; is dark") == 1
    assert "0.h5, 1.h5, 2.h5, 3.h5, …" in page


def test_a_long_table_is_cut_and_says_so(tmp_path):
    page = render(subject(), {table(tmp_path, "left_out_main", [{"source": "a"}] * 5000): None})
    assert page.count("<td>a</td>") == 1000
    assert "And 4,000 more rows in tables/left_out_main.csv" in page
