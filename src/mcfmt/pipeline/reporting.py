"""The stage that writes a study's report."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from mcfmt.io.store import kinds
from mcfmt.jobs import records
from mcfmt.pipeline.settings import backdrop
from mcfmt.report.page import methods
from mcfmt.report.page.folders import Folders
from mcfmt.report.page.rendering import Subject, Work, render
from mcfmt.report.viewer.scenery import Scenery, scenery_of
from mcfmt.study.plan import Plan, StudyFile
from mcfmt.study.schema.amounts import Place


def _keys(plan: StudyFile[Any]) -> dict[str, Any]:
    return plan.study.model_dump(mode="json", by_alias=True, exclude_none=True)


def _folders(plan: StudyFile[Any], keys: dict[str, Any]) -> Folders:
    return Folders([plan.data_dir, plan.path.absolute().parent, Path.cwd()], keys)


def left_out(plan: Plan) -> dict[str, str]:
    """Why each failed case is, for tables that get mailed."""
    folders = _folders(plan, _keys(plan))
    return {case: folders.removed_from(why) for case, why in plan.failed.items()}


def subject(plan: StudyFile[Any]) -> Subject:
    keys = _keys(plan)
    folders, account = _folders(plan, keys), methods.account_of(plan)
    subject = Subject(settings=keys, account=account, warnings=plan.warnings, folders=folders)
    if not isinstance(plan, Plan):
        return subject
    first = plan.of(plan.cases[0])
    keys["reconstruction"]["born"] = first.born
    keys |= {"uncertain": asdict(first.study.uncertainty)} if first.study.fits_body else {}
    return replace(
        subject,
        calibrated=plan.is_calibrated,
        cases=plan.cases,
        failed=plan.failed,
        effect=plan.study.groups.effect,
    )


def anatomy_files(plan: StudyFile[Any]) -> list[str]:
    cases = plan.cases if isinstance(plan, Plan) else []
    return [f"{plan.results}/{case}/anatomy.h5" for case in cases]


def views(plan: StudyFile[Any]) -> list[tuple[Any, ...]]:
    """Return each case's grid, its regions or else the targets, and its backdrop."""
    if not isinstance(plan, Plan):
        return []
    targets = {name: Place(tissues=keys.tissues) for name, keys in plan.study.targets.items()}
    return [(each.region, each.amounts or targets, backdrop(each)) for each in plan.each()]


def scenery(case: str, path: str, view: tuple[Any, ...]) -> Scenery:
    anatomy, (region, places, scan) = kinds.read(path), view
    return scenery_of(case, anatomy, region, places, scan.scan(anatomy))


def _jobs(folder: str) -> Iterator[Work]:
    """List the jobs behind the folder's files, in the order in which they ended."""
    seen = set()
    for path in sorted(records.files_in(folder), key=lambda path: Path(path).stat().st_mtime_ns):
        name, record = path.removeprefix(f"{folder}/"), records.read_if_sound(folder, path)
        if record and record.file in (name, "") and (record.stage, record.digest) not in seen:
            seen.add((record.stage, record.digest))
            yield Work(record.stage, name, record.seconds, record.warnings, record.case)


def write_report(
    subject: Subject, shown: Sequence[str], sceneries: Sequence[Scenery], folder: str
) -> str:
    """Return the page. Of a figure's files, it shows the PNG."""
    cases = {}
    for path in map(Path, shown):
        if path.parent.name != "figures" or path.suffix == ".png":
            record = records.read(folder, str(path))
            cases[path] = record.case if record and record.case in subject.cases else None
    return render(subject, cases, list(_jobs(folder)), sceneries)
