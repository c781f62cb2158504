"""Gives Gymnasium our environments' names, whichever of the two is imported first.

Importing Gymnasium here would double the time of `ranlab --help`, and it has no plugin hook.
"""

import sys
from importlib.machinery import ModuleSpec
from importlib.util import find_spec
from types import ModuleType
from typing import Any

ENVIRONMENTS: dict[str, dict[str, str | None]] = {
    "ranlab/Scheduling-v0": {"problem": "scheduling", "scenario": "mixed-qos"},
    "ranlab/Balancing-v0": {"problem": "balancing", "scenario": "six-cells"},
    "ranlab/Power-v0": {"problem": "power", "scenario": "interference-channel"},
    "ranlab/Bandit-v0": {"problem": "bandits", "scenario": "small-cells"},
    "ranlab/NokiaTfra-v0": {"problem": "nokia-tfra", "scenario": "nokia-tfra"},
    "ranlab/Scenario-v0": {"problem": None, "scenario": "mixed-qos"},  # Of any problem.
}
"""A name's version goes up whenever its observation, action or reward changes."""


def register_with_gymnasium() -> None:
    if gymnasium := sys.modules.get("gymnasium"):
        _register(gymnasium)
    else:
        sys.meta_path.insert(0, _AwaitGymnasium())


def _register(gymnasium: ModuleType) -> None:
    for name, defaults in ENVIRONMENTS.items():
        if name not in gymnasium.registry:
            gymnasium.register(
                name,
                entry_point="ranlab.interop.gym:Single",
                vector_entry_point="ranlab.interop.gym:Vector",
                kwargs=defaults,
            )


class _AwaitGymnasium:
    """An import hook. It lets the usual finders find Gymnasium, and registers once that has run."""

    is_asking = False

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if name != "gymnasium" or self.is_asking:
            return None
        self.is_asking = True
        try:
            spec = find_spec(name)
        finally:
            self.is_asking = False
        if spec is None or spec.loader is None:
            return None
        run = spec.loader.exec_module

        def run_and_register(module: ModuleType) -> None:
            run(module)
            if module.__name__ == name:  # Some loaders serve many modules.
                _register(module)

        spec.loader.exec_module = run_and_register  # type: ignore[method-assign]
        return spec
