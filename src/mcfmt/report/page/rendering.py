"""A study's answer, the evidence for it, and its methods, as one page."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from mcfmt.data.measurand import measurand
from mcfmt.inference import priors
from mcfmt.report import viewer
from mcfmt.report.page import answer, comparison, evidence, methods, verdicts
from mcfmt.report.page.folders import Folders
from mcfmt.report.stored_checks import failures
from mcfmt.report.stored_tables import read_rows
from mcfmt.report.viewer.contents import contents
from mcfmt.report.viewer.scenery import Scenery

_MOST_WARNINGS = 50
_FEW_CASES = 3


class Work(NamedTuple):
    """One job, by its rule and its first file."""

    rule: str
    file: str
    seconds: float
    warnings: Sequence[str]
    case: str = ""


@dataclass(frozen=True, kw_only=True)
class Subject:
    """What the page says of the study itself. `settings` are its keys, with every default."""

    settings: Mapping[str, Any]
    account: methods.Account
    calibrated: bool = False
    cases: Sequence[str] = ()
    failed: Mapping[str, str] = field(default_factory=dict)
    warnings: Sequence[str] = ()
    effect: float = 2  # the factor between groups for which animals are counted
    folders: Folders = field(default_factory=Folders)


def _warnings(of_study: Iterable[str], jobs: Iterable[Work]) -> list[tuple[str, str]]:
    files = defaultdict(list, {text: ["the study"] for text in of_study})
    for job in jobs:
        for text in job.warnings:
            files[text].append(job.file)
    listed = [(text, ", ".join(each[:4]) + ", …" * bool(each[4:])) for text, each in files.items()]
    if len(listed) > _MOST_WARNINGS:
        listed[_MOST_WARNINGS:] = [(f"And {len(listed) - _MOST_WARNINGS} more.", "see logs/")]
    return listed


def _times(jobs: Iterable[Work]) -> Iterator[list[Any]]:
    seconds = defaultdict(list)
    for job in jobs:
        seconds[job.rule].append(job.seconds)
    yield ["rule", "jobs", "seconds"]
    yield from ([rule, len(each), f"{sum(each):.1f}"] for rule, each in seconds.items())


def render(
    subject: Subject,
    files: Mapping[Path, str | None],
    jobs: Sequence[Work] = (),
    sceneries: Sequence[Scenery] = (),
) -> str:
    """`files` has each result with the case that it belongs to, if only one."""
    import jinja2

    tables = {path.name: path for path in files if path.parent.name == "tables"}
    amounts, checks, optodes, groups, wild = (
        read_rows(tables[name]) if name in tables else []
        for name in ("amounts.csv", "checks.csv", "optodes.csv", "groups.csv", "wild_pairs.csv")
    )
    checks = [row for row in checks if row["case"] not in subject.failed]
    failing = failures(checks)
    # What a failed scan's fit and image warn of are symptoms.
    heeded = [job for job in jobs if job.case not in failing or job.rule.startswith("import")]
    exhibits = evidence.exhibits(files, subject.cases)
    apart = dict.fromkeys(("cohort", "gallery"))
    apart |= {each.name: each for each in exhibits if each.name in apart}
    outcome = methods.outcome(amounts, checks, groups, wild, unread=len(subject.failed))
    loader = jinja2.FileSystemLoader([Path(__file__).parent, Path(viewer.__file__).parent])
    templates = jinja2.Environment(
        loader=loader,
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=subject.folders.removed_from,
    )
    return templates.get_template("page.html").render(
        subject=subject,
        stuff=measurand(luminescent=bool(subject.settings.get("luminescence"))).stuff,
        written=f"{datetime.now(UTC):%Y-%m-%d %H:%M} UTC",
        amounts=answer.of(amounts, subject.calibrated),
        comparisons=comparison.of(groups, amounts, subject.calibrated, subject.effect),
        course=apart["cohort"],
        gallery=apart["gallery"],
        verdicts=verdicts.of(checks),
        failing=failing,
        viewer=contents(sceneries, files, optodes, failing),
        sections=evidence.sections(each for each in exhibits if each.name not in apart),
        unshown=evidence.cases_left_out(subject.cases),
        show_all=len(subject.cases) <= _FEW_CASES,
        warnings=_warnings(subject.warnings, heeded),
        times=list(_times(jobs)),
        settings=yaml.safe_dump(
            dict(subject.settings),
            sort_keys=False,
            allow_unicode=True,
            default_flow_style=None,
            width=1000,
        ),
        methods=methods.written(subject.account, outcome),
        priors=[priors.Prior._fields, *priors.TABLE] if amounts else [],
        versions=methods.versions(),
    )
