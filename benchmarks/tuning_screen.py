"""What tuning saves and loses by trying candidates on brief episodes first.

python benchmarks/tuning_screen.py
"""

import time

from grid_cells import SYNTHETIC
from harness import print_table

import ranlab
from ranlab.core.seeds import Split
from ranlab.experiment.compile_cache import use_compile_cache
from ranlab.experiment.policies import resolve
from ranlab.experiment.scenarios import load_case
from ranlab.experiment.tuning import tune

CELLS = (
    "20 users, 5 MHz (overload)",
    "Deadlines only",
    "120 km/h",
    "UMa, indoor users",
    "4 users, 5 MHz",
)
RULES = "m-lwdf", "exp-rule", "deadline-index"


def row(name: str, scenario: str | dict) -> list[str]:
    case, fits, seconds = load_case(scenario, {"duration_s": 2}), {}, []
    simulator = case.problem.setup(case.scenario, Split.TRAINING).simulator
    for way, brief in ("whole", None), ("brief", case.problem.brief(case.scenario)):
        began = time.process_time()
        best = tune(simulator, resolve(case.problem, RULES), 0, lambda share: None, brief)
        seconds.append(f"{time.process_time() - began:.0f}")
        fits |= {f"{rule}, {way}": policy for rule, policy in best.items()}
    result = ranlab.compare(scenario, fits, overrides={"duration_s": 2}, progress=False)
    gaps = (result.differences(f"{rule}, whole").loc[f"{rule}, brief", "score"] for rule in RULES)
    return [name, *seconds, *("{:+.4f} ({:+.4f} to {:+.4f})".format(*gap) for gap in gaps)]


if __name__ == "__main__":
    use_compile_cache()
    cells = {"mixed-qos": "mixed-qos"} | {name: SYNTHETIC[name] for name in CELLS}
    header = ["Cell", "CPU s, whole", "With brief", *(f"{rule}: change in score" for rule in RULES)]
    print_table(header, [row(*cell) for cell in cells.items()])
