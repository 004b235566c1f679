# All of this machine's GPUs. Each job leases one; without a GPU the run fails.
cores: all
default-resources:
  device: "'cuda'"
