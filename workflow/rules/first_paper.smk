# The tables of Quan et al. that are made from a study's own results.

from mcfmt.study.schema.study import Worker


rule table2:
    """Our linear fits beside the paper's."""
    input:
        images=every("<results>/{case}/{method}/reconstruction.h5"),
        anatomies=files(lambda plan: anatomy_of_each_image(plan.each())),
    output:
        table="<results>/tables/table2.csv",
    log:
        "<results>/logs/table2.log",
    localrule: True
    params:
        settings=uses(scorings=derived.scorings),
    run:
        inline("table2.py", locals())


rule scalar_baseline:
    """Photons a second, one at a time on one core."""
    input:
        anatomies=traced("<results>/{body}/anatomy.h5"),
    output:
        rates="<results>/dispatch/scalar.json",
    log:
        "<results>/logs/dispatch/scalar.log",
    resources:
        **asks.baseline(),
    params:
        settings=uses(samples=dispatch.samples, worker=lambda plan: Worker(device="scalar")),
    run:
        inline("calibrate.py", locals())


rule speed:
    """Speed-up and load balance, from the times in the Green's functions."""
    input:
        jacobians=files(
            lambda plan: expand(
                "<results>/{body}/{folder}/jacobian.h5",
                body=plan.traced_bodies,
                folder=plan.folders,
            )
        ),
        baseline="<results>/dispatch/scalar.json",
    output:
        speedup="<results>/tables/speedup.csv",
        load_balance="<results>/tables/load_balance.csv",
        times=figure("times"),
        rates=figure("rates"),
    log:
        "<results>/logs/speed.log",
    localrule: True
    params:
        settings=uses("folders", "study.name", "study.compare_with_paper", lists=dispatch.lists),
    run:
        apart("speed.py", locals())
