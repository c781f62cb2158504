"""What is built in, one line each."""

from pathlib import Path

from ranlab.core.errors import check_known
from ranlab.core.policy import Policy
from ranlab.core.registry import problems


def catalogue(only: str | None = None) -> dict[str, dict[str, dict[str, str]]]:
    """By problem, then section, then name."""
    if only:
        check_known(only, problems(), "the list of problems")
    chosen = {only: problems()[only]} if only else problems()
    return {
        name: {
            "scenarios": {
                label: _first_comment(path) for label, path in problems().scenarios(name).items()
            },
            "policies": {name: _line(policy) for name, policy in problem.policies().items()},
            "methods": {name: method.description for name, method in problem.methods.items()},
        }
        for name, problem in chosen.items()
    }


def _first_comment(path: Path) -> str:
    return path.read_text(encoding="utf-8").partition("\n")[0].lstrip("# ")


def _line(policy: Policy) -> str:
    defaults = ", ".join(f"{name}={value:g}" for name, value in policy.parameters.items())
    return f"{policy.description} [{defaults}]" if defaults else policy.description
