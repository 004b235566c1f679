perturbed = STUDIES["two_step"]
REPLAY = f"{perturbed.results}/media/{{medium}}/{{run}}.h5"
TWO_STEP_OUTPUTS = {
    "table": [f"{perturbed.results}/tables/two_step.csv"],
    "kept": [f"{perturbed.results}/tables/seeds_kept.csv"],
    **{
        name: figure(f"{perturbed.results}/figures/{name}")
        for name in ("counts", "profiles", "tpsf")
    },
}
TWO_STEP_RESOURCES = {
    **gpu_request(perturbed.study),
    "mem_mb": lambda wildcards, attempt: two_step.megabytes(perturbed.study) * attempt,
    "runtime": tracing_time(
        lambda wildcards: two_step.photons_of(perturbed.study), perturbed.study
    ),
}
CONTENTS[perturbed.study.name] = lambda: sum(TWO_STEP_OUTPUTS.values(), [])


rule find_seeds:
    """Step one. More photons add to the file that is there."""
    input:
        lambda wildcards: (
            checked(two_step.check, perturbed) or bodies.files(perturbed.study, perturbed.data_dir)
        ),
    output:
        update(f"{perturbed.results}/seeds.h5"),
    log:
        f"{perturbed.results}/logs/find_seeds.log",
    threads: lambda wildcards: share_of_cores(1, 256)
    resources:
        **TWO_STEP_RESOURCES,
    params:
        study=two_step.seed_keys(perturbed),
    run:
        with job_log(log[0]):
            two_step.find(perturbed, output[0], resources, threads)


rule step_two:
    """One medium: a replay by either estimator, or a direct run to compare with."""
    input:
        rules.find_seeds.output,
    output:
        REPLAY,
    log:
        f"{perturbed.results}/logs/{{medium}}/{{run}}.log",
    threads: lambda wildcards: share_of_cores(len(perturbed.study.media), 256)
    resources:
        **TWO_STEP_RESOURCES,
    params:
        study=lambda wildcards: two_step.run_keys(perturbed, wildcards.medium),
    run:
        with job_log(log[0]):
            two_step.run(perturbed, wildcards, input, output[0], resources, threads)


rule two_step_figures:
    input:
        seeds=rules.find_seeds.output[0],
        runs=[
            *expand(REPLAY, medium=list(perturbed.study.media), run=two_step.RUNS),
            REPLAY.format(medium=two_step.UNCHANGED, run="published"),
        ],
    output:
        **TWO_STEP_OUTPUTS,
    log:
        f"{perturbed.results}/logs/figures.log",
    localrule: True
    conda:
        "../envs/mcfmt.yaml"
    params:
        study=lambda wildcards: two_step.layout(perturbed),
    script:
        "../scripts/two_step_figures.py"
