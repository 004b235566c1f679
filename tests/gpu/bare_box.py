"""Hide what a bare GPU box lacks, import transport and its benchmark, and run pytest."""

import pkgutil
import sys
from importlib import import_module, metadata, util
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ALLOWED = ("numpy", "scipy", "numba", "numba-cuda", "h5py", "pytest")


def with_their_needs(names):
    installed = {canonicalize_name(each.name): each for each in metadata.distributions()}
    found, waiting = set(), list(names)
    while waiting:
        if (name := canonicalize_name(waiting.pop())) in installed.keys() - found:
            found.add(name)
            needs = map(Requirement, installed[name].requires or ())
            waiting += [n.name for n in needs if not n.marker or n.marker.evaluate({"extra": ""})]
    return found


if __name__ == "__main__":
    present = {"mcfmt", *with_their_needs(ALLOWED)}
    for module, owners in metadata.packages_distributions().items():
        if module not in sys.stdlib_module_names and present.isdisjoint(
            map(canonicalize_name, owners)
        ):
            sys.modules.setdefault(module, None)

    transport = import_module("mcfmt.transport")
    for module in pkgutil.walk_packages(transport.__path__, "mcfmt.transport."):
        if not module.name.endswith(".cuda") or util.find_spec("numba_cuda"):
            import_module(module.name)
    sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "benchmarks"))
    import_module("gpu")
    sys.exit(import_module("pytest").main(sys.argv[1:]))
