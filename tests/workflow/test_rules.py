"""The rule files, their scripts, and the graph in the README tell one story."""

import re

from commands import ROOT, mcfmt

from mcfmt.launch.catalogue import KINDS
from mcfmt.launch.examples import write_example

RULES = "".join(path.read_text() for path in sorted((ROOT / "workflow/rules").glob("*.smk")))


def edges(mermaid):
    names = dict(re.findall(r"(id\d+)\[(\w+)\]", mermaid))
    return {(names[a], names[b]) for a, b in re.findall(r"(id\d+) --> (id\d+)", mermaid)}


def test_the_readme_shows_the_graph_of_the_first_example(tmp_path):
    write_example("fibres", tmp_path / "scan/study.yaml")
    drawn = edges(mcfmt("run", "--rulegraph", "mermaid-js", cwd=tmp_path / "scan"))
    lines = re.findall(r"^ +(\w+) --> (.*)", (ROOT / "README.md").read_text(), re.M)
    assert {(first, then) for first, others in lines for then in others.split(" & ")} == drawn


def test_every_script_is_run_by_a_rule():
    named = set(re.findall(r'(?:(?:inline|apart)\("|"\.\./scripts/)(\w+\.py)', RULES))
    assert named == {path.name for path in (ROOT / "workflow/scripts").glob("*.py")}


def test_every_rule_file_is_included():
    text = RULES + (ROOT / "workflow/Snakefile").read_text()
    included = set(re.findall(r'include: "(?:rules/)?(\w+)\.smk', text)) | set(KINDS)
    assert included == {path.stem for path in (ROOT / "workflow/rules").glob("*.smk")}


def test_the_manual_lists_every_rule():
    listed = "".join((ROOT / "docs" / name).read_text() for name in ("study.md", "papers.md"))
    names = re.findall(r"^ *rule (\w+):", RULES, re.M)
    assert [name for name in names if f"`{name}`" not in listed] == []


def test_an_option_that_the_executor_would_ignore_is_refused(tmp_path):
    options = "--profile", "slurm-cpu", "--slurm-requeue"
    printed = mcfmt("run", ROOT / "config/small.yaml", *options, cwd=tmp_path, status=2)
    assert "write --mcfmt-slurm-requeue" in printed
