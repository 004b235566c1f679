# Which results a study gives. Its report asks for them.

from pathlib import Path


def outputs(wanted, **wildcards):
    """The files of those rules, by name, that are wanted."""
    patterns = [file for name in wanted if wanted[name] for file in getattr(rules, name).output]
    return [pattern.format(**wildcards) for pattern in map(str, patterns)]


def shown_of_study(plan):
    cases = [each.study for each in plan.each()]
    labelled = any(each.amounts and case.labels() for each in cases for case in each.cases.values())
    wanted = {
        "optodes": True,
        "yields": True,
        "checks": True,
        "outlines": cases[0].measurements.cameras and not (study.is_cohort or SIMULATED),
        "amount_tables": study.has_regions or study.uncertain or study.has_reference,
        "cohort_figure": labelled,
        "cohort_tables": labelled,
        "gallery": study.gallery or (study.has_regions and (cases[0].anatomy.ct or study.backdrop)),
        "dilution": study.dilution,
        "linear_fit": plan.can_fit(),
        "table2": study.compare_with_paper and plan.can_fit(),
        "speed": study.compare_with_paper and "mc" in plan.folders and not study.reuse,
    }
    return outputs(wanted) + [file for each in plan.each() for file in shown_of_case(each)]


def shown_of_case(plan):
    keys, case = plan.study, plan.cases[0]
    wanted = {
        "import_measurements": not SIMULATED,
        "body_figure": derived.has_drawn_body(plan),
        "case_outlines": keys.measurements.cameras and study.is_cohort and not SIMULATED,
        "comparison": len(keys.methods) > 1,
        "departure": len(keys.methods) > 1 and "fem" in keys.methods,
    }
    shown = outputs(wanted, case=case)
    for method in keys.methods:
        wanted = {
            "reconstruct": True,
            "deviation": keys.fits_body,
            "lifetime": keys.reconstruction.lifetime,
            "dyes_figure": keys.dyes,
            "figures": True,
            "absorption_figure": keys.fits_body and study.uncertainty.optics,
            "noise": method in plan.folders,
            "region_fit": keys.region_fit,
            "concentration": derived.has_concentration(plan),
            "sweep": keys.reconstruction.sweep and keys.targets,
        }
        shown += outputs(wanted, case=case, method=method)
        if wanted["absorption_figure"]:  # for the viewer, which opens with the first map
            shown.append(rules.absorption_figure.input.mua.format(case=case, method=method))
    return shown


def tables_of_study(plan):
    return [file for file in shown_of_study(plan) if Path(file).parent.name == "tables"]


SHOWN["tomography"] = lambda plan: shown_of_study(plan) + outputs({"workbook": True})
