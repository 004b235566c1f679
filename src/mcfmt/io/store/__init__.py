"""Our own HDF5 files. docs/files.md describes each format."""
