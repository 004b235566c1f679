"""Commands on studies."""

import os
import shlex
import shutil
import sys
from pathlib import Path
from typing import Annotated

import typer

from mcfmt.cli.outputs import PICTURES, prepare_file, prepare_folder
from mcfmt.errors import InputError
from mcfmt.progress import duration

DEFAULT_STUDY = Path("study.yaml")
_STARTERS = (
    "ct (a mouse in a CT), fibres (a segmentation), stage (a camera and a rotating stage), "
    "lamp (a lamp and a camera above), pulsed (with lifetimes) or luciferase (bioluminescence)"
)
StudyFile = Annotated[Path, typer.Argument(help="The study's YAML file.")]
Picture = Annotated[Path | None, typer.Option(help="The picture to write: .png, .pdf or .svg.")]


def init(
    where: Annotated[Path, typer.Argument(help="A folder, or the study file's name.")] = Path(),
    example: Annotated[
        str,
        typer.Option(
            help=f"For your instrument: {_STARTERS}. Or a finished study: small, amounts, "
            "prediction, phantom, two_lifetimes, two_colours, mouse_head, digimouse, accuracy, "
            "two_step, quel."
        ),
    ] = "starter",
) -> None:
    """Write a commented study that runs as it is."""
    from mcfmt.launch.examples import write_example

    study = where if where.suffix.lower() in (".yaml", ".yml") else where / DEFAULT_STUDY
    prepare_folder(study.parent)
    written, quoted = write_example(example, study), shlex.quote(str(study))
    print(f"wrote {', '.join(map(str, written))}\nnext: mcfmt check {quoted}; mcfmt run {quoted}")
    if example == "starter":
        print(
            f"to start from your kind of instrument and measure amounts, add --example {_STARTERS}"
        )


def check(
    study: StudyFile = DEFAULT_STUDY,
    out: Picture = None,
    config: Annotated[
        list[str] | None, typer.Option(help="KEY=VALUE in place of the study's; repeatable.")
    ] = None,
    case: Annotated[
        str | None, typer.Option(help="The case to draw; by default, the first of each body.")
    ] = None,
) -> None:
    """Validate a study, draw its body and optodes, write its labels, and estimate its cost."""
    from mcfmt.analysis.checks import some
    from mcfmt.launch.start import validated
    from mcfmt.pipeline import preview
    from mcfmt.pipeline.estimate import estimate
    from mcfmt.study.plan import Plan

    out = out or Path(f"{study.stem}_check.png")
    plan = validated(study, config or [])
    print(f"{study}: its keys and files are sound")
    if isinstance(plan, Plan):
        prepare_file(out, PICTURES)
        if case and case not in plan.cases:
            raise InputError(f"--case: there is no {case!r}; give one of {some(plan.cases)}")
        drawn = [case] if case else preview.drawn_cases(plan)
        if plan.cases[1:]:
            print(*preview.describe_cases(plan), f"case {drawn[0]}:", sep="\n")
        print(*preview.describe(plan.of(drawn[0])), sep="\n")
        for name in drawn:
            own = out.with_stem(f"{out.stem}_{name}") if plan.study.is_cohort else out
            preview.draw(plan.of(name), picture := out if name == drawn[0] else own)
            written = preview.write_labels(plan.of(name), own.with_name(f"{own.stem}_labels"))
            print(f"drew {picture}; {written}", flush=True)
        if any(plan.of(name).study.anatomy.is_derived for name in drawn):
            print(preview.how_to_correct(plan), flush=True)
        cost = estimate(plan)
        print(
            f"estimated for this machine ({cost.device}): {cost.functions:,} Green's functions, "
            f"{'up to ' * bool(plan.study.rel_error)}{duration(cost.seconds)}, "
            f"{cost.memory / 1e9:.2g} GB of memory, {cost.disk / 1e9:.2g} GB of disk "
            f"({shutil.disk_usage('.').free / 1e9:.0f} GB are free here)"
        )


def show(
    file: Annotated[Path, typer.Argument(help="An HDF5 file of ours.")], out: Picture = None
) -> None:
    """Summarise one of mcfmt's HDF5 files, and draw it."""
    from mcfmt.report import inspection
    from mcfmt.report.figures.style import save

    print(*inspection.summary(file), sep="\n")
    prepare_file(out := out or Path(f"{file.stem}.png"), PICTURES)
    save(inspection.picture(file), [str(out)])
    print(f"drew {out}")


def run(
    context: typer.Context,
    study: StudyFile = DEFAULT_STUDY,
    out: Annotated[Path, typer.Option(help="The working folder; results/ appears in it.")] = Path(),
    profile: Annotated[
        str | None,
        typer.Option(help="local-cpu, local-gpu, slurm-cpu, slurm-gpu, or a profile's folder."),
    ] = None,
) -> None:
    """Run a study on all cores. Further options, such as --config seed=7, go to Snakemake."""
    from mcfmt.launch.bundle import LAUNCH_FOLDER, bundled, readable_by_snakemake
    from mcfmt.launch.caches import keep_caches_writable
    from mcfmt.study.loading.yaml_files import read_yaml

    if str(study).startswith("-"):  # an option of Snakemake's came first
        context.args.insert(0, str(study))
        named = [word for word in context.args if word.lower().endswith((".yaml", ".yml"))]
        study = Path(named[0]) if named else DEFAULT_STUDY
        context.args = [word for word in context.args if word not in named[:1]]
    read_yaml(study)
    prepare_folder(out)
    keep_caches_writable(out)
    study = readable_by_snakemake(study, out)
    os.environ[LAUNCH_FOLDER] = str(Path.cwd())
    command = [sys.executable, "-m", "snakemake", "--configfile", str(study.absolute())]
    command += ["--workflow-profile", str(bundled("profiles") / "default")]
    command += ["--snakefile", str(bundled("workflow") / "Snakefile")]
    if profile:
        folders = [Path(profile).absolute(), bundled("profiles") / profile]
        if not (folder := next((found for found in folders if found.is_dir()), None)):
            names = sorted(path.name for path in bundled("profiles").iterdir())
            raise InputError(f"--profile: no folder {profile}; give one, or one of {names}")
        command += ["--profile", str(folder)]
    elif not any(word.startswith(("--executor", "-e")) for word in context.args):
        # On a cluster this would limit the cores of all jobs together.
        command += ["--cores", "all"]
    command += ["--directory", str(out.absolute()), *context.args]
    # Becoming Snakemake leaves no child behind when this process is killed.
    os.execv(sys.executable, command)
