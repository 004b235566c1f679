from mcfmt.launch.requests import Requests
from mcfmt.papers import two_step

perturbed = RUN.by_kind["two_step"]
replay_asks = Requests(perturbed)
TWO_STEP_RESOURCES = replay_asks.tracing(
    lambda wildcards: two_step.photons_of(perturbed.study), two_step.megabytes(perturbed.study)
)


rule find_seeds:
    """Step one. More photons add to the file that is there."""
    input:
        perturbed.inputs(two_step.find_seeds),
    output:
        update(perturbed.output(two_step.find_seeds)),
    log:
        f"{perturbed.logs}/find_seeds.log",
    threads: lambda wildcards: replay_asks.share_of_cores(1)
    resources:
        **TWO_STEP_RESOURCES,
    params:
        job=perturbed.job(two_step.find_seeds),
    run:
        perturbed.run(params.job, log[0], resources, threads)


rule step_two:
    """One medium: a replay by either estimator, or a direct run to compare with."""
    input:
        perturbed.inputs(two_step.step_two),
    output:
        update(perturbed.output(two_step.step_two)),
    log:
        f"{perturbed.logs}/{{medium}}/{{run}}.log",
    threads: lambda wildcards: replay_asks.share_of_cores(len(perturbed.study.media))
    resources:
        **TWO_STEP_RESOURCES,
    params:
        job=perturbed.job(two_step.step_two),
    run:
        perturbed.run(params.job, log[0], resources, threads)


rule two_step_figures:
    input:
        perturbed.inputs(two_step.two_step_figures),
    output:
        **perturbed.outputs(two_step.two_step_figures),
    log:
        f"{perturbed.logs}/figures.log",
    localrule: True
    conda:
        "../envs/mcfmt.yaml"
    params:
        job=perturbed.job(two_step.two_step_figures),
    script:
        "../scripts/job.py"
