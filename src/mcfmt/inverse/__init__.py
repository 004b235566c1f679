"""From Green's functions and measurements to a map of the fluorescence yield."""
