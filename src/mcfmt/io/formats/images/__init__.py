"""One reader for each format of 3-D image. `formats.volumes` chooses among them."""
