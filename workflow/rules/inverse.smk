rule lcurve:
    input:
        wire.inputs(inverse.lcurve),
    output:
        **wire.outputs(inverse.lcurve),
    log:
        f"{LOGS}/{{case}}/{{method}}/lcurve.log",
    conda:
        "../envs/mcfmt.yaml"
    threads: asks.algebra_threads
    resources:
        **asks.algebra(),
    params:
        job=wire.job(inverse.lcurve),
    script:
        "../scripts/job.py"


rule reconstruct:
    input:
        wire.inputs(inverse.reconstruct),
    output:
        **wire.outputs(inverse.reconstruct),
    log:
        f"{LOGS}/{{case}}/{{method}}/reconstruct.log",
    conda:
        "../envs/mcfmt.yaml"
    threads: asks.algebra_threads
    resources:
        **asks.algebra(),
    params:
        job=wire.job(inverse.reconstruct),
    script:
        "../scripts/job.py"


rule region_fit:
    input:
        wire.inputs(inverse.region_fit),
    output:
        **wire.outputs(inverse.region_fit),
    log:
        f"{LOGS}/{{case}}/{{method}}/region_fit.log",
    conda:
        "../envs/mcfmt.yaml"
    resources:
        **asks.algebra(),
    params:
        job=wire.job(inverse.region_fit),
    script:
        "../scripts/job.py"


rule concentration:
    input:
        wire.inputs(inverse.concentration),
    output:
        **wire.outputs(inverse.concentration),
    log:
        f"{LOGS}/{{case}}/{{method}}/concentration.log",
    conda:
        "../envs/mcfmt.yaml"
    resources:
        **asks.algebra(),
    params:
        job=wire.job(inverse.concentration),
    script:
        "../scripts/job.py"
