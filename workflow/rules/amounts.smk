rule screen:
    input:
        wire.inputs(amounts.screen),
    output:
        **wire.outputs(amounts.screen),
    log:
        f"{LOGS}/{{case}}/{{method}}/screen.log",
    resources:
        **asks.fitting(),
    params:
        job=wire.job(amounts.screen),
    run:
        wire.run(params.job, log[0], resources, threads)


rule fit_reference:
    input:
        wire.inputs(amounts.fit_reference),
    output:
        **wire.outputs(amounts.fit_reference),
    log:
        f"{LOGS}/{{case}}/{{method}}/fit_reference.log",
    conda:
        "../envs/mcfmt.yaml"
    threads: asks.algebra_threads
    resources:
        **asks.fitting(),
    params:
        job=wire.job(amounts.fit_reference),
    script:
        "../scripts/job.py"


rule fit_body:
    input:
        wire.inputs(amounts.fit_body),
    output:
        **wire.outputs(amounts.fit_body),
    log:
        f"{LOGS}/{{case}}/{{method}}/fit_body.log",
    conda:
        "../envs/mcfmt.yaml"
    threads: asks.algebra_threads
    resources:
        **asks.fitting(),
    params:
        job=wire.job(amounts.fit_body),
    script:
        "../scripts/job.py"


rule deviation:
    input:
        wire.inputs(results.deviation),
    output:
        **wire.outputs(results.deviation),
    log:
        f"{LOGS}/{{case}}/{{method}}/deviation.log",
    conda:
        "../envs/mcfmt.yaml"
    threads: asks.algebra_threads
    resources:
        **asks.algebra(),
    params:
        job=wire.job(results.deviation),
    script:
        "../scripts/job.py"


rule amount_tables:
    input:
        wire.inputs(results.amount_tables),
    output:
        **wire.outputs(results.amount_tables),
    log:
        f"{LOGS}/amounts.log",
    localrule: True
    conda:
        "../envs/mcfmt.yaml"
    params:
        job=wire.job(results.amount_tables),
    script:
        "../scripts/job.py"


rule checks:
    input:
        wire.inputs(results.checks),
    output:
        **wire.outputs(results.checks),
    log:
        f"{LOGS}/checks.log",
    localrule: True
    params:
        job=wire.job(results.checks),
    run:
        wire.run(params.job, log[0], resources, threads)
