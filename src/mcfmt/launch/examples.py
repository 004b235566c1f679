"""The bundled studies, as copies to start from."""

from pathlib import Path

from mcfmt.atomic import replacing
from mcfmt.errors import InputError
from mcfmt.launch.bundle import bundled


def write_example(name: str, study: Path) -> list[Path]:
    folder = bundled("config")
    known = {path.stem.replace("config", "phantom"): path for path in folder.glob("*.yaml")}
    known["starter"] = folder / "starter/study.yaml"
    if name not in known:
        raise InputError(f"--example: there is no {name!r}; give one of {', '.join(sorted(known))}")
    texts = {study: known[name].read_text("utf-8").replace("data_dir: ../data", "data_dir: data")}
    for table in known[name].parent.glob("*.csv"):
        texts[study.with_name(table.name)] = table.read_text("utf-8")
    if taken := [path for path in texts if path.exists()]:
        raise InputError(f"{taken[0]}: exists already; move it, or name another folder")
    for path, text in texts.items():
        with replacing(path) as scratch:
            scratch.write_text(text, "utf-8")
    return list(texts)
