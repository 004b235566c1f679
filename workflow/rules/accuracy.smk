from mcfmt.launch.requests import Requests
from mcfmt.papers import accuracy

watched = RUN.by_kind["accuracy"]
watch_asks = Requests(watched)


rule watch:
    """One run with a sensor, topped up from the count before."""
    input:
        watched.inputs(accuracy.watch),
    output:
        update(watched.output(accuracy.watch)),
    log:
        f"{watched.logs}/{{part}}/batch{{batch}}_{{photons}}.log",
    wildcard_constraints:
        part=one_of(accuracy.PARTS),
    threads: lambda w: watch_asks.share_of_cores(getattr(watched.study, w.part).batches)
    resources:
        **watch_asks.tracing(lambda wildcards: int(wildcards.photons), megabytes=4000),
    params:
        job=watched.job(accuracy.watch),
    run:
        watched.run(params.job, log[0], resources, threads)


rule accuracy_figures:
    input:
        watched.inputs(accuracy.accuracy_figures),
    output:
        **watched.outputs(accuracy.accuracy_figures),
    log:
        f"{watched.logs}/figures.log",
    localrule: True
    conda:
        "../envs/mcfmt.yaml"
    params:
        job=watched.job(accuracy.accuracy_figures),
    script:
        "../scripts/job.py"
