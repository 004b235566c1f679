"""Studies: the typed study file, and the stages that the workflow's rules call."""
