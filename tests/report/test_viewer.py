"""The report in real browsers, without a network."""

import io
import re
import time

import browsers
import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect
from reports import CORNER, HOSTILE, cohort_page

pytestmark = pytest.mark.browser
expect.set_options(timeout=30_000)

READOUT, RANGE = "byId('readout').textContent", "byId('slice-z').layout.xaxis.range"
CLICK = "down", "up"


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    page, images = cohort_page(folder := tmp_path_factory.mktemp("report"))
    (folder / "report.html").write_text(page, "utf-8")
    return (folder / "report.html").as_uri(), images


@pytest.fixture
def page(report):
    with browsers.chromium_page(report[0], webgl=True) as page:
        expect(page.locator("#viewer")).to_have_attribute("data-drawn", "a")
        yield page


@pytest.fixture(params=[browsers.chromium, browsers.firefox])
def reader(request, report, tmp_path):
    with request.param(report[0], tmp_path) as reader:
        yield reader


def warm_pixels(page, name):
    """The dye and the sources are warm in colour, and all else is grey or blue."""
    pixels = np.asarray(Image.open(io.BytesIO(page.locator(name).screenshot())).convert("RGB"), int)
    return int(np.sum(pixels[..., 0] > pixels[..., 2] + 40))


def test_it_draws_the_dye_in_slices_in_3d_and_on_paper(page):
    before = {name: warm_pixels(page, f"#{name}") for name in ("slice-x", "slice-z", "body")}
    assert min(before.values()) > 200
    page.locator("#threshold").fill("40")
    assert 0 < warm_pixels(page, "#slice-z") < before["slice-z"] / 2
    assert 0 < warm_pixels(page, "#body") < before["body"] / 2
    optodes = page.evaluate("body.data.filter(t => t.type == 'scatter3d').map(t => [t.name, t.x])")
    assert optodes == [["source", [-3]], ["detector", [7]]]

    still, box = page.locator("#body-on-paper"), page.locator("#body").bounding_box()
    page.wait_for_function("() => byId('body-on-paper').src")
    before = still.get_attribute("src")
    page.mouse.move(box["x"] + 40, box["y"] + 100)
    page.mouse.down()
    page.mouse.move(box["x"] + 140, box["y"] + 100, steps=2)
    page.mouse.up()
    expect(still).not_to_have_attribute("src", before)
    assert page.evaluate("view.camera.eye.x != view.camera.eye.y")

    assert page.pdf().startswith(b"%PDF")
    page.emulate_media(media="print")
    assert page.locator("#panes").bounding_box()["width"] < 700
    assert warm_pixels(page, "#body-on-paper") > 20
    expect(page.locator("#amounts tr[data-region]:visible")).to_have_count(6)
    wide = page.locator("details", has_text="fitted_optics.csv").locator("table")
    assert wide.bounding_box()["width"] < 690
    assert wide.locator("td").first.bounding_box()["height"] < 20  # no number is broken


def box(reader, selector):
    return reader.ask(f"[...each({selector!r})].at(-1).getBoundingClientRect().toJSON()")


def at(reader, x, y):
    """On the screen, in the slice across z. The dye's picture spans its 12 × 10 mm."""
    found = box(reader, "#slice-z .hm image")
    across, up = (x - CORNER[0]) / 12, (y - CORNER[1]) / 10
    return found["x"] + across * found["width"], found["y"] + (1 - up) * found["height"]


def shown(reader, selector):
    return reader.ask(f"[...each({selector!r})].filter(x => x.offsetParent).map(x => x.innerText)")


def assert_shows(reader, case):
    reader.until("document.getElementById('viewer')?.dataset.drawn + '.'", has=f"{case}.")
    assert reader.ask("byId('case').value") == case


def assert_reads(reader, values, voxel):
    place = ", ".join(f"{mm:.2f}" for mm in np.add(CORNER, voxel) + 0.5).replace("-", "−")
    reader.until(READOUT, has=f"/mm at ({place}) mm")
    found = map(float, re.match(r"(\S+) ± (\S+)", reader.ask(READOUT)).groups())
    assert list(found) == pytest.approx([values[voxel], 0.1 * values[voxel] + 1e-4], abs=1.5e-5)


def test_the_answer_comes_first_and_days_compare_at_one_place_and_zoom(reader, report):
    images = report[1]
    assert_shows(reader, "a")
    assert box(reader, "#left-out")["bottom"] < 800
    assert "correct the detectors' positions" in shown(reader, "#left-out")[0]
    reader.fill("region", "liver")
    assert len(shown(reader, "#amounts [data-region]")) == 3
    assert shown(reader, ".finding") == [
        "liver, day 7: the ∫ yield dV in treated is 1.00 times that in control."
    ]

    reader.ask("byId('panes').scrollIntoView()")
    assert_reads(reader, images["a"], (3, 6, 2))
    assert f"in muscle, region {HOSTILE}" in reader.ask(READOUT)
    assert len(reader.ask("byId('slice-z').data.map(x => x.type)")) == 3
    reader.mouse(at(reader, 7.5, 15.5))
    reader.until(READOUT, has="at the skin")
    reader.mouse(at(reader, 2.5, 15.5))
    assert_reads(reader, images["a"], (6, 5, 2))
    reader.mouse(*CLICK)
    reader.until("byId('at-x-value').textContent", has="2.50 mm")
    reader.fill("at-z", 4)
    assert_reads(reader, images["a"], (6, 5, 4))

    whole = reader.ask(RANGE)
    reader.mouse(at(reader, -2, 12), "down", at(reader, 1, 15), at(reader, 4, 18), "up", (1, 1))
    reader.until("Boolean(view.zooms[2])", has="true")
    assert np.ptp(zoomed := reader.ask(RANGE)) < 9
    reader.ask("byId('all-cases').click()")
    reader.fill("case", "b")
    assert_shows(reader, "b")
    assert_reads(reader, images["b"], (6, 5, 4))
    assert reader.ask(RANGE) == pytest.approx(zoomed)
    assert shown(reader, "#scale-top") == ["0.00800 /mm"]
    reader.mouse(at(reader, 0.5, 13.5), *CLICK, *CLICK)
    time.sleep(0.6)  # a click would have moved the slices by then
    assert reader.ask(RANGE) == pytest.approx(whole)
    assert reader.ask("view.point") == [2.5, 15.5, 24.5]

    reader.fill("optode", "d17")
    reader.until(READOUT, has="detector D17 lies at (7.00, 15.00, 24.00) mm")
    assert reader.ask("each('#slice-z .textpoint')[0].textContent") == "D17"

    reader.ask("each('#left-out a')[0].click()")
    assert_shows(reader, "mirrored")
    assert "Failed scan" in reader.ask(READOUT)
    assert len(shown(reader, "[data-failed]")) == 2
    reader.ask("history.back()")
    assert_shows(reader, "b")
    assert shown(reader, "[data-failed]") == []
    assert shown(reader, "[data-case] summary") == ["left_out_b.csv"]
    reader.reload(width=390)
    assert_shows(reader, "b")
    assert reader.ask("byId('region').value") == "liver"
    assert reader.ask("document.documentElement.scrollWidth <= innerWidth")
