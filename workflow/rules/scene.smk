if AWAITED:

    checkpoint downloads:
        input:
            AWAITED,
        output:
            temp(touch(f"{RESULTS}/.downloaded")),
        localrule: True


rule anatomy:
    input:
        body_files,
    output:
        ANATOMY,
    log:
        f"{LOGS}/{{case}}/anatomy.log",
    localrule: True
    params:
        study=lambda wildcards: plan.anatomy_keys(wildcards.case),
        files=stamps(body_files),
    run:
        with job_log(log[0]):
            write_anatomy(output[0], plan.anatomy(wildcards.case))


rule optodes:
    input:
        ANATOMIES,
        plan.optode_files(),
    output:
        f"{RESULTS}/tables/optodes.csv",
    log:
        f"{LOGS}/optodes.log",
    priority: 1
    localrule: True
    params:
        study=optode_keys(),
    run:
        with job_log(log[0]):
            imaging.list_optodes(plan, output[0])
