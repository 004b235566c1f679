rule anatomy:
    input:
        wire.inputs(forward.anatomy),
    output:
        **wire.outputs(forward.anatomy),
    log:
        f"{LOGS}/{{case}}/anatomy.log",
    localrule: True
    params:
        job=wire.job(forward.anatomy),
    run:
        wire.run(params.job, log[0], resources, threads)


rule optodes:
    input:
        wire.inputs(forward.optodes),
    output:
        **wire.outputs(forward.optodes),
    log:
        f"{LOGS}/optodes.log",
    priority: 1
    localrule: True
    params:
        job=wire.job(forward.optodes),
    run:
        wire.run(params.job, log[0], resources, threads)
