# Slurm without GPUs.
executor: slurm
jobs: 256
retries: 2
latency-wait: 60
# Unlike sacct, squeue works on a cluster without accounting.
slurm-status-command: squeue
slurm-init-seconds-before-status-checks: 1
set-threads:
  lcurve: 4
  reconstruct: 4
  noise: 4
  sweep: 4
  greens: 4
  watch: 4
  find_seeds: 4
  step_two: 4
default-resources:
  device: "'cpu'"
set-resources:
  greens: {gpu: 0}
  greens_range: {gpu: 0}
  calibrate: {gpu: 0}
  watch: {gpu: 0}
  find_seeds: {gpu: 0}
  step_two: {gpu: 0}
