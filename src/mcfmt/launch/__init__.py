"""Start a study of any kind, and hand its jobs to Snakemake."""
