"""The names and colours of labels, in the forms that ITK-SNAP and 3D Slicer load."""

from collections.abc import Sequence

# They stand out over greys. The first are for body, bone, lung, heart and liver.
_COLOURS = (
    "#F4C2A1", "#FFE119", "#42D4F4", "#E6194B", "#F58231", "#B86BFF", "#3CB44B",
    "#BFEF45", "#6C8CFF", "#FABED4", "#469990", "#C08A3E", "#AAFFC3", "#DCBEFF",
)  # fmt: skip


def colour_of(label: int) -> str:
    return _COLOURS[(label - 1) % len(_COLOURS)]


def _rgb(label: int) -> str:
    return " ".join(map(str, bytes.fromhex(colour_of(label)[1:])))


def for_itk_snap(names: Sequence[str]) -> str:
    """A file of label descriptions. The first name is that of label 1."""
    quoted = (name.replace('"', "'") for name in names)
    rows = [f'{k} {_rgb(k)} 1 1 1 "{name}"\n' for k, name in enumerate(quoted, 1)]
    return '# ITK-SnAP Label Description File\n0 0 0 0 0 0 0 "Clear Label"\n' + "".join(rows)


def for_slicer(names: Sequence[str]) -> str:
    """A colour table. Slicer reads an underscore in a name as a space."""
    rows = [f"{k} {'_'.join(name.split())} {_rgb(k)} 255\n" for k, name in enumerate(names, 1)]
    return "# Color table file\n0 outside 0 0 0 0\n" + "".join(rows)
