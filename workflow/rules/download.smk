rule download:
    output:
        temp(touch("results/{study}/.download_{number}")),
    log:
        "results/{study}/logs/download/{number}.log",
    localrule: True
    run:
        RUN.download(wildcards, log[0])


checkpoint downloads:
    """Optodes may come from files, so jobs are listed only once those are here."""
    input:
        RUN.download_receipts,
    output:
        temp(touch("results/{study}/.downloaded")),
    localrule: True
