from mcfmt.pipeline import reporting


rule html_report:
    """One page with the answer, the evidence for it, and the methods."""
    input:
        shown=report_files(lambda plan: SHOWN[plan.study.kind](plan)),
        anatomies=report_files(reporting.anatomy_files),
    output:
        page="results/{study}/report.html",
    log:
        "results/{study}/logs/report.log",
    localrule: True
    params:
        settings=report_settings(subject=reporting.subject, views=reporting.views),
    run:
        apart("html_report.py", locals())


rule paper:
    """Every figure and table of the three papers, where the study is the paper's phantom."""
    input:
        expand("results/{study}/report.html", study=list(RUN.by_name)),
