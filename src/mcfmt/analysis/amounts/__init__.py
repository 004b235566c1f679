"""How much dye each region holds, when the body is not quite as described.

`body` fits the optics and optodes to the excitation. `dye` fits the fluorescence, with the
`background` and all that stays uncertain as noise, in regions that are cut into `cells`.
`estimate` takes turns between the two.
"""
