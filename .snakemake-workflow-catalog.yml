usage:
  mandatory-flags:
    desc: Short photon jobs run as threads. The mcfmt package must be installed beside Snakemake.
    flags: --force-use-threads --scheduler greedy
  software-stack-deployment:
    conda: true
  report: false
