"""docs/api.md has every public name, and no other, with the code's own signature."""

import inspect
import re
from functools import reduce

from manual import page

import ranlab
from ranlab.core.network import Network
from ranlab.experiment.sweep.result import Sweep
from ranlab.interop.onnx_export.checked import Export
from ranlab.problems.power.primal_dual.testbed import Learned
from ranlab.studies.frame.reproduction import Reproduction

MODULES = ["bandits", "nokia", "nr", "power"]
CLASSES = [ranlab.Comparison, ranlab.Policy, ranlab.bandits.Bandit, ranlab.nokia.Agent]
CLASSES += [Export, Learned, Network, Reproduction, Sweep]
OWNERS = {"ranlab": ranlab} | {kind.__name__: kind for kind in CLASSES}

FIRST_CELLS = " ".join(re.findall(r"^\| (`.+?`) \|", page("api"), re.MULTILINE))
LISTED = dict(re.findall(r"`([\w.]+)(\(.*?\))?`", FIRST_CELLS))


def members(kind):
    names = {*dir(kind), *getattr(kind, "__dataclass_fields__", ())}
    return {name for name in names if not name.startswith("_")}


def signature(function):
    whole = inspect.signature(function)
    bare = [p.replace(annotation=p.empty) for p in whole.parameters.values() if p.name != "self"]
    return str(inspect.Signature(bare)).replace("'", '"')


def test_the_names_are_the_public_ones():
    public = {f"ranlab.{name}" for name in ranlab.__all__ if name not in (*MODULES, "Comparison")}
    for module in MODULES:
        public |= {f"ranlab.{module}.{name}" for name in getattr(ranlab, module).__all__}
    for kind in CLASSES:
        inherited = members(ranlab.Policy) if kind is Network else set()
        public |= {f"{kind.__name__}.{name}" for name in members(kind) - inherited}
    assert set(LISTED) == public


def test_the_signatures_are_the_codes():
    expected = {}
    for name, shown in LISTED.items():
        owner, *path = name.split(".")
        thing = reduce(lambda a, b: getattr(a, b, None), path, OWNERS[owner])
        is_called = shown or inspect.isfunction(thing) or inspect.ismethod(thing)
        expected[name] = signature(thing) if is_called else ""
    assert expected == LISTED
