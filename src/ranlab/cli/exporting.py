"""What `ranlab export` prints."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ranlab.cli.printing import print_list

if TYPE_CHECKING:
    from ranlab.interop.onnx_export.checked import Export


def print_export(result: "Export", file: Path, as_json: bool, sample: Path | None = None) -> None:
    if as_json:
        print(
            json.dumps(
                asdict(result) | {"file": str(file), "sample": sample and str(sample)},
                allow_nan=False,
            )
        )
        return
    for title, ports in (("Inputs", result.inputs), ("Outputs", result.outputs)):
        print_list(title, {name: _line(port) for name, port in ports.items()})
    if result.fixed:
        sizes = " and ".join(f"{size} {axis}" for axis, size in result.fixed.items())
        print(f"It takes exactly {sizes}: the policy's weights or code need that size.")
    found = result.agreement
    ties = f", apart from {found.ties} with a near tie" if found.ties else ""
    print(f"It acts as the policy does on {found.observations} steps of {result.scenario}{ties}.")
    print(f"Model for {result.problem}: {file}")
    if sample:
        print(f"Inputs of one step, and the outputs to expect: {sample}")


def _line(port: dict[str, Any]) -> str:
    shape = ", ".join(map(str, port["shape"]))
    first = f" At first {port['first']}." if "first" in port else ""
    return f"{port['dtype']}[{shape}], {port['unit']}. {port['meaning']}{first}"
