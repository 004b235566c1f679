# This machine's cores, even where it has a GPU.
cores: all
default-resources:
  device: "'cpu'"
