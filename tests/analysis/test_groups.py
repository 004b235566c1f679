"""Groups are compared with the animal as the unit."""

import math

import numpy as np
import pytest
import slab
from scipy import stats

import mcfmt
from mcfmt.analysis import welch
from mcfmt.analysis.groups import Design, compare_groups, readings
from mcfmt.errors import InputError
from mcfmt.pipeline.cohort import tabulate_cohort
from mcfmt.pipeline.findings import with_interval
from mcfmt.study.loading.labels import reference_among
from mcfmt.tables.writing import write_table

CONTROL, TREATED = [4.0, 5.0, 8.0, 6.0], [2.0, 3.5, 2.2]


def scan(animal, group, total, day=7.0, error=0.1, verdict="ok", case=None):
    ends = {"total_low": total - 2 * error, "total_high": total + 2 * error}
    labels = {"animal": animal, "group": group, "day": day, "verdict": verdict}
    return {"case": case or f"{animal}_{day}", "region": "tumour", "total": total} | labels | ends


def cohort(control=CONTROL, treated=TREATED, **keys):
    each = {"control": control, "treated": treated}.items()
    return [scan(f"{g[0]}{k}", g, x, **keys) for g, own in each for k, x in enumerate(own)]


def compared(rows, **design):
    (found,) = compare_groups(rows, Design(**design))
    return found


def test_the_ratio_is_welchs_on_the_logarithms():
    found = compared(cohort())
    expected = stats.ttest_ind(np.log(TREATED), np.log(CONTROL), equal_var=False)
    assert found.ratio == pytest.approx(stats.gmean(TREATED) / stats.gmean(CONTROL))
    assert [found.low, found.high] == pytest.approx(np.exp(expected.confidence_interval()))
    assert found.p == found.p_adjusted == pytest.approx(expected.pvalue)
    assert (found.day, found.group, found.reason) == ("7", "treated", "")
    assert found.values == pytest.approx({"t0": 2.0, "t1": 3.5, "t2": 2.2})
    assert compared(cohort(), reference="treated").ratio == pytest.approx(1 / found.ratio)


def test_a_factor_that_all_animals_share_cancels():
    scaled = compared(cohort(np.multiply(CONTROL, 3e9), np.multiply(TREATED, 3e9), error=1e9))
    plain = compared(cohort())
    assert (scaled.ratio, scaled.low, scaled.p) == pytest.approx((plain.ratio, plain.low, plain.p))


def test_further_scans_of_an_animal_are_no_further_animals():
    rows = cohort()
    again = [row | {"case": row["case"] + "b"} for row in rows]
    assert compared(rows + again).p == pytest.approx(compared(rows).p)


def test_a_failed_or_absent_scan_counts_for_nothing_and_is_named():
    rows = [*cohort(), scan("t8", "treated", 500.0, verdict="fail", case="mirrored")]
    found = compared(rows, absent={"cut": {"animal": "c9", "group": "control", "day": 7.0}})
    assert (found.p, found.left_out) == (compared(cohort()).p, ("mirrored", "cut"))
    assert len(found.values) == 3
    found = compared([*cohort(), scan("x", "", 500.0, case="no group")])
    assert (found.p, found.left_out) == (compared(cohort()).p, ("no group",))


@pytest.mark.parametrize(
    ("control", "said"), [([4.0, 9.0], "control has 2"), ([], "control has 0")]
)
def test_too_few_animals_give_no_p(control, said):
    found = compared(cohort(control))
    assert (found.low, found.high, found.p) == (None, None, None)
    assert found.reason.startswith(f"too few animals: {said}")
    assert found.ratio == (pytest.approx(stats.gmean(TREATED) / 6) if control else None)


def test_a_cured_group_gives_a_bound_and_two_cured_groups_no_ratio():
    cured = [0.0, -0.1, 0.05]
    found = compared(cohort(treated=cured))
    assert found.ratio == pytest.approx(0.1 / stats.gmean(CONTROL))
    assert (found.low, found.undetected) == (0, ("t0", "t1", "t2"))
    assert found.p < 0.001
    assert compared(cohort(treated=cured), reference="treated").high == math.inf
    noisier = cohort(cured, []) + cohort([], cured, error=5)
    assert (compared(noisier).p, compared(noisier).ratio) == (None, None)


def test_totals_that_are_cut_off_at_zero_count_as_the_others_standard_error():
    found = compared(cohort(treated=[]) + cohort([], [0.0] * 3, error=0))
    assert found.ratio == pytest.approx(0.1 / stats.gmean(CONTROL))
    assert found.low == 0 < found.p < 0.001


def test_a_group_that_was_scanned_earlier_changes_from_the_day_that_both_have():
    rows = cohort([9.0] * 4, [], day=0.0) + cohort(day=3.0)
    *_, last = compare_groups(rows + cohort(np.multiply(CONTROL, 4).tolist(), day=7.0), Design())
    assert (last.first_day, last.change.ratio) == ("3", pytest.approx(0.25))


def test_a_change_is_from_the_first_day_that_all_share():
    before = cohort([1.0, 10.0, 100.0, 7.0], [1.0, 10.0, 100.0], day=3.0, error=0.01)
    before[3]["verdict"] = "fail"
    after = cohort([4.0, 42.0, 380.0, 1.0], [1.0, 11.0, 95.0], day=10.0, error=0.01)
    first, last = compare_groups(after + before, Design())
    assert (first.day, first.change, last.first_day) == ("3", welch.Ratio(), "3")
    assert last.change.ratio == pytest.approx(
        stats.gmean([1, 1.1, 0.95]) / stats.gmean([4, 4.2, 3.8])
    )
    assert last.change.p < 0.001 < 0.5 < last.p
    changes = {r.animal: (r.first_day, r.change) for r in readings(after + before, "total")}
    assert changes["c1"] == ("3", pytest.approx(4.2))
    assert changes["c3"] == ("10", 1)


@pytest.mark.parametrize(("size", "count"), [(0.5, 64), (0.8, 26), (1.0, 17), (2.0, 6), (9.0, 3)])
def test_the_animals_needed_are_those_of_the_t_tests_power(size, count):
    assert welch.animals_needed(math.log(2) / size, 2) == count


def test_holms_adjustment():
    assert welch.holm([0.04, 0.01, 0.03, 0.6]) == pytest.approx([0.09, 0.04, 0.09, 0.6])


@pytest.mark.parametrize(
    ("groups", "typed", "expected"),
    [
        (["drug", "vehicle", "Control"], None, "Control"),
        (["drug", "PBS"], None, "PBS"),
        (["low", "high"], None, "low"),
        (["control", "Dose 1"], "dose-01", "Dose 1"),
    ],
)
def test_the_reference_group(groups, typed, expected):
    assert reference_among(groups, typed) == expected


def test_an_unknown_reference_is_refused():
    with pytest.raises(InputError, match="no group sham; give one of a, b"):
        reference_among(["a", "b"], "sham")


def test_a_lesion_is_compared_above_its_background_and_other_regions_with_theirs():
    def rows(region, amounts, **more):
        return [
            row
            | {"region": region, "amount": x, "low": x - 0.2, "high": x + 0.2, "least": 0.4}
            | more
            for row, x in zip(
                cohort(np.add(amounts[:3], 5), np.add(amounts[3:], 5)), amounts, strict=True
            )
        ]

    dye = [4, 5, 6, 2, 2.5, 3]
    every = rows("tumour", dye) + rows("liver", dye, broad="true")
    every += rows("muscle", [0.1, -0.1, 0.5, 0.01, -0.2, 0])
    tumour, liver, muscle = compare_groups(every, Design())
    assert (tumour.quantity, liver.quantity, muscle.quantity) == ("amount", "total", "total")
    assert [tumour.ratio, liver.ratio, muscle.ratio] == pytest.approx([0.5, 0.75, 0.96], abs=0.01)
    assert compare_groups(every, Design(quantity="total"))[0].ratio == liver.ratio


def test_the_tables(tmp_path):
    rows = cohort() + cohort(np.multiply(CONTROL, 2).tolist(), day=14.0)
    rows[0]["verdict"] = "fail"
    write_table(tmp_path / "amounts.csv", list(rows[0]), rows)
    groups, animals, prism = tabulate_cohort(tmp_path / "amounts.csv", Design())
    assert ",".join(groups.columns[:9]) == "region,day,group,reference,animals,ratio,low,high,p"
    assert [(r["animals"], r["left_out"]) for r in groups.rows] == [(3, "c0_7.0"), (3, "")]
    assert groups.rows[1]["change_ratio"] == pytest.approx(0.5)
    assert len(animals.rows) == 13
    assert len(prism.columns) == 3 + 2 * 4
    assert [row.get("control: c0") for row in prism.rows] == [None, pytest.approx(8)]


def test_cohorts_with_no_effect_alarm_one_time_in_twenty():
    random, ps = np.random.default_rng(0), []
    for animals in np.tile(range(3, 9), 100):
        totals = random.lognormal(0, 0.6, (2, animals)) + random.normal(0, 0.1, (2, animals))
        ps.append(compared(cohort(*totals.tolist())).p)
    assert 0.02 < np.mean(np.array(ps) < 0.05) < 0.08


@pytest.mark.long
def test_a_halving_is_found_in_the_scans_of_four_animals_a_group():
    random, rows, levels = np.random.default_rng(0), [], []
    for number, group in enumerate(4 * ["control"] + 4 * ["treated"]):
        amount, level = random.lognormal(0, 0.2, 2) * [0.01 / (1 + (group == "treated")), 3e-5]
        levels.append(level)
        data = slab.scan(amount * slab.BEAD / slab.BEAD.sum() + level)
        data = data._with(values=data.values * random.normal(1, 0.02, len(data.values)))
        found = mcfmt.quantify(*slab.greens(), data, slab.REGIONS, **slab.RIG, seed=number)
        for name, own in found.regions.items():
            row = {"case": str(number), "group": group, "region": name} | vars(own)
            rows.append(row | with_interval("total", own.total))
    tumour, empty = compare_groups(rows, Design())
    assert tumour.low < 0.5 < tumour.high < 1
    # Eight animals' backgrounds differ by chance, which no fit should hide.
    assert empty.low < np.prod(np.divide(levels[4:], levels[:4])) ** 0.25 < empty.high
