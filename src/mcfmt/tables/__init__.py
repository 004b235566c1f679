"""Tables as people save them. `io.formats.lab` says which columns a lab's tables have.

A file becomes `readings`, rows of `cells`. `headers` finds the header among them, and `bodies` the
rows of data. `sheets` gives those as names and numbers, and `scans` as measured channels.
"""
