import re
import sys
from functools import cache
from pathlib import Path

from snakemake.logging import logger as snakemake_logger
from threadpoolctl import threadpool_limits

from mcfmt.study import accuracy, bodies, console, launch, two_step
from mcfmt.study import resources as requests
from mcfmt.study.console import exit_on_bad_input, job_log

OVERRIDES = workflow.config_settings.config or {}

# Snakemake would merge a given study into the default one, so that is loaded only in its absence.
if not workflow.overwrite_configfiles and not {"anatomy", "kind"} & set(config):

    configfile: launch.bundled("config") / "config.yaml"


with exit_on_bad_input():
    main = launch.plan_study(
        config,
        workflow.configfiles,
        OVERRIDES,
        changed_folder=workflow.overwrite_workdir is not None,
    )
    STUDIES = {main.study.kind: main}
    plan = STUDIES.get("tomography")
    # The rule `paper` needs the other two papers' studies in the same graph.
    if plan and plan.study.compare_with_paper:
        STUDIES |= {kind: launch.companion(kind, main) for kind in launch.PAPER_KINDS}

# The companions read their data from the same folder as the main study.
DATA_DIR = main.data_dir
MISSING = {file.path: file for each in STUDIES.values() for file in each.missing_downloads()}
# What each study's report shows, as a function that lists the files. The rule files fill it.
CONTENTS = {}


# A module's `onstart` never runs.
if workflow.is_main_process and not workflow.modifier.is_main_snakefile():
    console.suggest_threads()


def one_of(names):
    return "|".join(map(re.escape, names))


def figure(stem):
    return [f"{stem}.{ending}" for ending in ("png", "pdf", "csv")]


def on_cluster():
    return workflow.remote_exec or workflow.non_local_exec


def share_of_cores(jobs, most):
    """Threads for each of this many jobs. A cluster's profile sets its own."""
    return 1 if on_cluster() else min(most, max(1, workflow.cores // jobs))


def tracing_time(photons, study):
    """`photons` is a function of the wildcards."""
    return lambda wildcards, threads, attempt: requests.tracing_minutes(
        photons(wildcards), threads, study.device == "cuda", attempt
    )


def start_run():
    with exit_on_bad_input():
        launch.claim(main.results)
        if not on_cluster():
            launch.check_device(main.study.device)
    if not (on_cluster() or workflow.execution_settings.use_threads):
        console.suggest_threads()
    # Jobs that are threads of this process have one core each.
    threadpool_limits(1, "blas")
    # A photon job takes the interpreter back after every batch, and would wait 5 ms each time.
    sys.setswitchinterval(2e-4)
    if not workflow.output_settings.verbose:
        snakemake_logger.addFilter(console.BriefOutput())


def end_run():
    for each in STUDIES.values():
        console.summarise(each.results)


@cache
def checked(check, study):
    """Cluster jobs skip this: the process that submitted them has done it."""
    if workflow.is_main_process:
        with exit_on_bad_input():
            return check(study)
