"""Forward models: linear maps from the dye to the rows of a table of measurements."""
