"""OME's description of a TIFF: where it is kept, the files that it joins, and its voxels."""

from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from mcfmt.errors import InputError


def description(file: Path, stack: Any) -> tuple[Any, list[Path]]:
    """The XML's root, if any, and the other files that hold it or a part of the series."""
    if not stack.is_ome:
        return None, []
    try:
        root = ElementTree.fromstring(stack.ome_metadata)
    except ElementTree.ParseError:
        raise InputError(f"{file}: its OME metadata are damaged; save it again") from None
    own, names = root.get("UUID"), []
    if (pointer := root.find("{*}BinaryOnly")) is not None:
        names.append(pointer.get("MetadataFile", ""))
        if (keeper := file.parent / names[0]).is_file():
            root = _kept_in(keeper)
    # A file that was renamed still knows itself by its UUID.
    names += [e.get("FileName", "") for e in root.iterfind(".//{*}UUID") if e.text != own]
    return root, [
        file.parent / name for name in dict.fromkeys(names) if name not in ("", file.name)
    ]


def _kept_in(file: Path) -> Any:
    import tifffile

    if file.suffix.lower() in (".ome", ".xml"):
        return ElementTree.parse(file).getroot()
    with tifffile.TiffFile(file) as stack:
        return ElementTree.fromstring(stack.ome_metadata or "")


def pixels(root: Any) -> dict[str, str]:
    """The attributes of the first image's voxels, such as PhysicalSizeX."""
    found = None if root is None else root.find(".//{*}Pixels")
    return {} if found is None else found.attrib
