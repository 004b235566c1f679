from mcfmt.launch import first_paper


rule table2:
    input:
        wire.inputs(first_paper.table2),
    output:
        **wire.outputs(first_paper.table2),
    log:
        f"{LOGS}/table2.log",
    localrule: True
    conda:
        "../envs/mcfmt.yaml"
    params:
        job=wire.job(first_paper.table2),
    script:
        "../scripts/job.py"


rule scalar_baseline:
    input:
        wire.inputs(first_paper.scalar_baseline),
    output:
        **wire.outputs(first_paper.scalar_baseline),
    log:
        f"{LOGS}/dispatch/scalar.log",
    resources:
        **asks.baseline(),
    params:
        job=wire.job(first_paper.scalar_baseline),
    run:
        wire.run(params.job, log[0], resources, threads, device="scalar")


rule speed:
    input:
        wire.inputs(first_paper.speed),
    output:
        **wire.outputs(first_paper.speed),
    log:
        f"{LOGS}/speed.log",
    localrule: True
    conda:
        "../envs/mcfmt.yaml"
    params:
        job=wire.job(first_paper.speed),
    script:
        "../scripts/job.py"
