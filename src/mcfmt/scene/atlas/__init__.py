"""An atlas's soft organs, placed in a body by its skin, bone and lung."""
