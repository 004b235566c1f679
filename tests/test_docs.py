"""The manual describes the code as it is."""

import re
import shlex
import subprocess

import pytest
import yaml
from commands import MCFMT, ROOT, table
from pydantic import TypeAdapter

import mcfmt
from mcfmt.launch.reference import reference
from mcfmt.study.schema.study import Study

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def test_the_key_reference_is_current():
    current = (ROOT / "docs/study-keys.md").read_text() == reference()
    assert current, "run: python -m mcfmt.launch.reference > docs/study-keys.md"


def test_every_public_name_exists_and_is_documented():
    page = (ROOT / "docs/library.md").read_text()
    for name in mcfmt.__all__:
        assert getattr(mcfmt, name).__doc__
        assert re.search(rf"`{name}[`(]", page), name


def test_the_library_example_finds_its_bead():
    examples = re.findall(r"```python\n(.*?)```", (ROOT / "docs/library.md").read_text(), re.S)
    names = {}
    exec("".join(examples), names)
    assert names["finer"].converged
    assert names["found"].regions["bead"].amount == pytest.approx(names["truth"].sum(), rel=0.15)
    assert names["pulse"].detected.any()
    assert names["result"].image.sum() == pytest.approx(names["truth"].sum(), rel=0.15)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_and_named_tests_exist(page):
    text = page.read_text()
    for target in re.findall(r"\]\((?!https?:|#)([^)#]+)", text):
        assert (page.parent / target).exists(), target
    sources = "".join(path.read_text() for path in (ROOT / "tests").rglob("*.py"))
    for name in re.findall(r"`(test_\w+)`", text):
        assert f"def {name}(" in sources, name


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_keys_in_a_pages_examples_fit_the_schema(page):
    for example in re.findall(r"```yaml\n(.*?)```", page.read_text(), re.S):
        for key, value in yaml.safe_load(example).items():
            TypeAdapter(Study.model_fields[key].annotation).validate_python(value)


@pytest.mark.slow
def test_the_tutorial_gives_what_it_says(public_data, tmp_path):
    page = (ROOT / "docs/tutorial.md").read_text()
    (tmp_path / "mouse").mkdir()
    (tmp_path / "mouse/data").symlink_to(public_data)
    script = "".join(re.findall(r"```sh\n(.*?)```", page, re.S))
    command = f'mcfmt() {{ {shlex.join(MCFMT)} "$@"; }}\n{script}'
    subprocess.run(["bash", "-ec", command], cwd=tmp_path, check=True)
    results = tmp_path / "mouse/results/digimouse"
    named = re.findall(r"`(?:results/digimouse/)?([\w/]+\.(?:html|nii\.gz))`|\*\*`(.+?)`", page)
    assert len(named) > 5
    for path, name in named:
        assert (results / path).exists() if path else list(results.glob(f"*/{name}*"))
    distance, low, high = re.search(r"within (\S+) mm, with\s+(\S+) to (\S+) of", page).groups()
    for lesion in table(results / "tables/targets.csv")[:2]:
        assert float(lesion["distance_mm"]) < float(distance)
        assert float(low) < float(lesion["ratio"]) < float(high)
