"""Find a study's files, and make its plan."""

import os
from collections.abc import Mapping, Sequence
from functools import reduce
from pathlib import Path
from typing import Any

import yaml

from mcfmt.launch.bundle import LAUNCH_FOLDER, bundled
from mcfmt.launch.catalogue import KINDS, SCHEMAS, check
from mcfmt.study.loading.load import validate
from mcfmt.study.loading.yaml_files import merged, read_settings, read_yaml
from mcfmt.study.plan import StudyFile


def plan_study(
    config: Mapping[str, Any],
    files: Sequence[str | Path],
    overrides: Mapping[str, Any],
    *,
    changed_folder: bool = False,
) -> StudyFile[Any]:
    """Plan from the merged `config`, its `files`, and the `overrides` of --config."""
    # After --directory, only the shell's PWD remembers where the command was typed.
    typed_in = os.environ.get("PWD", "") if changed_folder else ""
    launch = Path(os.environ.setdefault(LAUNCH_FOLDER, typed_in or str(Path.cwd())))
    paths = [Path(file).absolute() for file in files] or [launch / "config"]
    owners = [path for path in paths if files and "data_dir" in read_yaml(path)] or paths[:1]
    base = launch if "data_dir" in overrides else owners[-1].parent
    data_dir = (base / Path(str(config.get("data_dir", "."))).expanduser()).resolve()
    path = paths[0].relative_to(launch) if paths[0].is_relative_to(launch) else paths[0]
    study = validate(config, path, data_dir, SCHEMAS)
    return KINDS[study.kind].plan(study, path, data_dir)


def as_typed(config: Mapping[str, Any], files: Sequence[str | Path], given: Any) -> dict[str, Any]:
    """Snakemake's `config`, read again so that names stay as typed. `given` is its command line.

    A key that an importing workflow has changed is left as it is.
    """
    texts = [read_yaml(Path(file)) for file in files]
    if any("__use_yte__" in text for text in texts):  # a template, which only Snakemake can fill
        return dict(config)
    typed: dict[str, Any] = reduce(merged, [*texts, read_settings(given.config_args or ())], {})
    loaded = [*(yaml.safe_load(Path(file).read_bytes()) for file in files), given.config or {}]
    plain: dict[str, Any] = reduce(merged, loaded, {})
    same = {key for key in config.keys() & typed.keys() if config[key] == plain.get(key)}
    return {key: typed[key] if key in same else value for key, value in config.items()}


def companion(name: str, main: StudyFile[Any]) -> StudyFile[Any]:
    """A bundled study that runs beside the main one, with its seed, device and data folder."""
    path = bundled("config") / f"{name}.yaml"
    shared = main.study.model_dump(include={"seed", "device", "gpu_model", "paper_counts"})
    return StudyFile(validate(read_yaml(path) | shared, path, kinds=SCHEMAS), path, main.data_dir)


def validated(path: Path, settings: Sequence[str] = ()) -> Any:
    """The plan of a study that can run, with its public files downloaded."""
    overrides = read_settings(settings)
    plan = plan_study(merged(read_yaml(path), overrides), [path], overrides)
    plan.download()
    check(plan)
    return plan
