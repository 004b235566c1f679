# What cameras would see of a known dye.

from mcfmt.pipeline import prediction

predicted = RUN.by_kind["prediction"]
shine_asks = Requests(predicted)
of_each_source = lambda pattern: predicted.files(
    lambda plan: expand(pattern, number=range(1, len(prediction.source_names(plan)) + 1))
)


wildcard_constraints:
    **RUN.constrain(camera=one_of(predicted.study.cameras)),


rule shine:
    """One source's light, and that of the dye which it excites."""
    input:
        downloaded(predicted),
    output:
        excitation="<results>/light/{number}_excitation.h5",
        emission="<results>/light/{number}_emission.h5",
    log:
        "<results>/logs/light/{number}.log",
    threads: shine_asks.all_cores
    resources:
        **shine_asks.tracing(lambda wildcards: 2 * predicted.study.photons, megabytes=4000),
    params:
        settings=predicted.uses(
            "study.dye",
            "study.photons",
            "study.seed",
            photons=True,
            anatomy=prediction.anatomy_of,
            source=prediction.source_of,
        ),
    run:
        inline("shine.py", locals())


rule predict_frames:
    """One camera's frames. It traces no photons."""
    input:
        emission=of_each_source("<results>/light/{number}_emission.h5"),
        excitation=of_each_source("<results>/light/{number}_excitation.h5"),
    output:
        emission="<results>/frames/{camera}_emission.tif",
        excitation="<results>/frames/{camera}_excitation.tif",
        table="<results>/tables/predicted_{camera}.csv",
        picture=figure("predicted_{camera}")[:2],
    log:
        "<results>/logs/frames/{camera}.log",
    localrule: True
    params:
        settings=predicted.uses(
            "study.dye",
            anatomy=prediction.anatomy_of,
            names=prediction.source_names,
            view=lambda plan, camera: plan.study.cameras[camera],
        ),
    run:
        apart("predict_frames.py", locals())


SHOWN["prediction"] = lambda plan: expand(
    rules.predict_frames.output, camera=list(plan.study.cameras)
)
