from mcfmt.fem import DIFFUSION_VERSION
from mcfmt.store.forward import write_anatomy
from mcfmt.study import dispatch, factors, imaging, scans
from mcfmt.study.check import check
from mcfmt.study.plan import ROLES
from mcfmt.study.schema.study import Worker

study = plan.study
RESULTS = plan.results
LOGS = f"{RESULTS}/logs"
CASES = list(study.cases)
ANATOMY = f"{RESULTS}/{{case}}/anatomy.h5"
ANATOMIES = expand(ANATOMY, case=CASES)
IMAGE = f"{RESULTS}/{{case}}/{{method}}/reconstruction.h5"
IMAGES = expand(IMAGE, case=CASES, method=study.methods)
# An anatomy of shapes with known dye is better seen beside its truth.
OVERLAY = not study.measurements.simulated or any(
    (study.backdrop, study.anatomy.volume, study.anatomy.nirfast)
)
MONTE_CARLO = [method for method in study.methods if method != "fem"]
AWAITED = [plan.data_dir / file.path for file in plan.missing_downloads()]


wildcard_constraints:
    case=one_of(CASES),
    method=one_of(study.methods),
    folder=one_of(plan.folders) or "none",
    role=one_of(ROLES),
    number=r"\d+",
    worker=r"\d+",


@cache
def workers():
    """Not at import, when Snakemake has not yet settled where jobs run."""
    with exit_on_bad_input():
        return dispatch.workers_of(plan, None if on_cluster() else workflow.cores)


def check_here(plan):
    with console.kept_warnings(plan.warnings):
        check(plan, local=not on_cluster())


def await_data():
    """Optodes may come from files, so jobs are listed only once those are here and are sound."""
    if AWAITED and plan.missing_downloads():
        checkpoints.downloads.get()
    checked(check_here, plan)


def once_data_is_here(function):
    """For `params`, which Snakemake evaluates even for a job that waits on a checkpoint."""
    return lambda wildcards: None if AWAITED and plan.missing_downloads() else function(wildcards)


def task_of(wildcards):
    await_data()
    return plan.task(wildcards.folder, wildcards.role, wildcards.number)


def greens_inputs(wildcards):
    """Ranges of functions are undeclared outputs, for which each worker's list stands in."""
    await_data()
    if study.dispatch != "dynamic" and not study.reuse:
        return expand(f"{RESULTS}/dispatch/range_{{worker}}.csv", worker=range(len(workers())))
    return [path for path, _ in plan.functions(wildcards.case, wildcards.folder)]


def calibrations(wildcards):
    await_data()
    if study.dispatch != "proportional" or workers()[0].power:
        return []
    return expand(f"{RESULTS}/dispatch/power_{{worker}}.json", worker=range(len(workers())))


def optode_keys(*more):
    """For `params`. Optodes may come from files or from cameras, so they go in as a digest."""
    return once_data_is_here(lambda wildcards: plan.keys(*more) | {"optodes": placed_digest()})


@cache
def placed_digest():
    await_data()
    return plan.optode_digest()


def stamps(files):
    """For `params`. Snakemake sees a file that is newer, but not one replaced by an older one."""
    return once_data_is_here(
        lambda w: [(stat.st_size, stat.st_mtime_ns) for stat in map(Path.stat, map(Path, files(w)))]
    )


def body_files(wildcards):
    """Waits for every download, or the job would record no stamps and be repeated next time."""
    await_data()
    return bodies.files(study, plan.data_dir)


def scan_files(scan):
    return lambda wildcards: await_data() or scans.files(plan, scan)


def mc2_files(wildcards):
    await_data()
    return [path for role in ROLES for path in plan.mc2_files(wildcards.case, role)]


def problem_keys():
    """What the L-curve depends on: not λ, unless it must be followed down to the noise."""
    keys = plan.keys("reconstruction")["reconstruction"]
    sought = "discrepancy" if keys["lambda"] == "discrepancy" else "lcurve"
    return {k: keys[k] for k in ("penalty", "born", "noise", "depth_weighting")} | {
        "lambda": sought
    }


def functions_a_list():
    return sum(map(len, plan.optodes.values()))


def worker_of(wildcards):
    return workers()[int(wildcards.worker)]


def photons_of_all(wildcards):
    """A worker's share is not known before calibration, and may be nearly all."""
    lists = (plan.functions(case, folder) for case in CASES for folder in plan.folders)
    total = sum(task.photons for functions in lists for _, task in functions)
    return total / len(workers()) if study.dispatch == "equal" else total


def tracing_memory(wildcards, threads, attempt):
    return requests.tracing_megabytes(plan.voxels, plan.region.size, threads, attempt)


def algebra_resources(memory=requests.algebra_megabytes):
    return {
        "mem_mb": lambda wildcards, attempt: memory(plan, attempt),
        "runtime": lambda wildcards, threads, attempt: requests.algebra_minutes(
            plan, threads, attempt
        ),
    }


def algebra_threads(wildcards):
    """Matrix products of this size gain little beyond eight threads."""
    return share_of_cores(len(CASES), 8)


def contents():
    await_data()
    each = lambda pattern, methods=study.methods: expand(pattern, case=CASES, method=methods)
    traced = [method for method in study.methods if method in plan.folders]
    tables = ["optodes", "targets", "tissues", *each("noise_{case}_{method}", traced)]
    kinds = ["slices", "lcurve", "prediction", "sensitivity", *(["overlay"] if OVERLAY else [])]
    figures = [name for kind in kinds for name in each(f"{kind}_{{case}}_{{method}}")]
    tables += [] if study.measurements.simulated else expand("left_out_{case}", case=CASES)
    tables += each("region_fit_{case}_{method}") if study.region_fit else []
    tables += each("concentration_{case}_{method}") if study.calibration else []
    if plan.can_fit():
        tables += ["linear_fit", *(["table2"] if study.compare_with_paper else [])]
        figures += ["linear_fit", "recovery"]
    if study.reconstruction.sweep and study.targets:
        tables += each("sweep_{case}_{method}")
    if len(study.methods) > 1:
        figures += expand("comparison_{case}", case=CASES)
    if "fem" in study.methods and MONTE_CARLO:
        figures += expand("departure_{case}", case=CASES)
    if "mc" in traced and not study.reuse:
        tables += ["speedup", "load_balance"]
        figures += ["times", "rates"]
    files = [path for name in figures for path in figure(f"{RESULTS}/figures/{name}")]
    return [*IMAGES, *files, *(f"{RESULTS}/tables/{name}.csv" for name in tables)]


CONTENTS[study.name] = contents
