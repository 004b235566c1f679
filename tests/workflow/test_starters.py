"""A new user's first runs. The starters' scans are simulated, with 5 pmol in the tumour."""

import re
import shlex
import subprocess

import nbformat
import pandas as pd
import pytest
from commands import MCFMT, ROOT, mcfmt
from nbclient import NotebookClient

from mcfmt import InputError
from mcfmt.launch.examples import write_example
from mcfmt.launch.start import validated

ANSWER = r"tumour: (\S+) pmol \(95% interval (\S+) to (\S+)\)"


def checked_amount(results):
    """The tumour's pmol, if both intervals hold the truth and all checks pass."""
    tumour, control = pd.read_csv(results / "tables/amounts.csv").itertuples()
    assert tumour.pmol_low < 5 < tumour.pmol_high
    assert control.pmol_low < 0 < control.pmol_high
    assert tumour.data == "simulated"
    assert set(pd.read_csv(results / "tables/checks.csv").verdict) == {"ok"}
    return tumour.pmol


def test_a_starter_comes_with_its_files_and_overwrites_none(tmp_path):
    (tmp_path / "scan.csv").write_text("mine")
    with pytest.raises(InputError, match=r"scan\.csv: exists already"):
        write_example("fibres", tmp_path / "study.yaml")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]
    (tmp_path / "scan.csv").unlink()
    written = write_example("Fibers", tmp_path / "study.yaml")
    assert {path.name: path.read_bytes() for path in written} == {
        path.name: path.read_bytes() for path in (ROOT / "config/fibres").iterdir()
    }
    with pytest.raises(InputError, match=r"no 'laser'; give one of .*fibres.*stage"):
        write_example("laser", tmp_path / "other.yaml")


@pytest.mark.parametrize("name", ["ct", "fibres", "stage", "lamp", "pulsed", "luciferase"])
def test_each_instruments_starter_is_offered_and_sound(tmp_path, name):
    assert name in mcfmt("init", "--help")
    assert f"| `{name}` |" in (ROOT / "docs/tutorial.md").read_text()
    mcfmt("init", "--example", name, cwd=tmp_path)
    study = validated(tmp_path / "study.yaml").study
    assert study.has_regions
    assert bool(study.reconstruction.lifetime) == (name == "pulsed")


@pytest.mark.slow
def test_the_tutorial_gives_what_it_says_and_the_notebook_follows_it(tmp_path):
    page = (ROOT / "docs/tutorial.md").read_text()
    script = "".join(re.findall(r"```sh\n(.*?)```", page, re.S))
    command = f'mcfmt() {{ {shlex.join(MCFMT)} "$@" 2>&1; }}\n{script}'
    printed = subprocess.check_output(["bash", "-ec", command], cwd=tmp_path, text=True)
    found, promised = (
        [float(number) for number in re.search(ANSWER, text).groups()] for text in (printed, page)
    )
    assert found == pytest.approx(promised, rel=0.1)
    assert "control: no dye detected above the background" in printed
    assert "warn" not in printed.lower()
    named = re.findall(r"`(results/\S+|\S+\.(?:png|csv|gz))`", page)
    assert len(named) == 7
    assert [path for path in named if not (tmp_path / "my-scan" / path).exists()] == []

    notebook = nbformat.read(ROOT / "examples/amounts.ipynb", as_version=4)
    NotebookClient(notebook, timeout=280).execute(cwd=str(tmp_path))
    shown = [out.get("data", {}) for cell in notebook.cells for out in cell.get("outputs", [])]
    assert sum("image/png" in data for data in shown) == 2
    assert any("pmol_high" in data.get("text/html", "") for data in shown)
    checked_amount(tmp_path / "my-scan/results/study")


@pytest.mark.long
@pytest.mark.parametrize("name", ["fibres", "stage"])
def test_the_starters_with_a_segmentation_find_their_dye(tmp_path, name):
    mcfmt("init", "--example", name, cwd=tmp_path)
    assert "warn" not in mcfmt("run", cwd=tmp_path).lower()
    assert checked_amount(tmp_path / "results/study") == pytest.approx(5, rel=0.2)


@pytest.mark.long
def test_a_lamp_finds_its_dye_with_and_without_the_excitation(tmp_path):
    mcfmt("init", "--example", "lamp", cwd=tmp_path)
    whole = (study := tmp_path / "study.yaml").read_text()
    for text in whole, re.sub(r"\n +excitation: .*", "", whole):
        study.write_text(text)
        assert "warn" not in mcfmt("run", cwd=tmp_path).lower()
        tumour, control = pd.read_csv(tmp_path / "results/study/tables/amounts.csv").itertuples()
        assert 0 < tumour.pmol_low < 5 < tumour.pmol_high
        assert control.pmol_low < 0 < control.pmol_high
