"""The verbs. Each imports what it needs when it runs, so that `--help` stays quick."""

import json
import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated, Any

import typer

import ranlab

app = typer.Typer(
    help="Compare and train radio resource controllers on your own network.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

Scenario = Annotated[
    str, typer.Argument(help="A built-in name (see `ranlab list`) or a TOML file.")
]
Policies = Annotated[
    list[str] | None,
    typer.Option(
        "--policy",
        "-p",
        metavar="P",
        help="A name (pf), a name with parameters (exp-rule:gain=4), a trained file, or your "
        "own code (my_rule.py:priority). Repeat it. By default, a set that suits the scenario.",
    ),
]
Settings = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="Change a key, as in users.xr.count=8."),
]
Episodes = Annotated[int, typer.Option(metavar="N", help="Evaluation episodes per policy.")]
Seed = Annotated[int, typer.Option(metavar="S", help="Equal seeds give equal episodes.")]
Out = Annotated[
    Path | None, typer.Option(metavar="DIR", help="The run folder. By default a new one in runs/.")
]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace an earlier run in --out.")]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object instead.")]


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"ranlab {ranlab.__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    pass


def _overrides(settings: list[str] | None) -> dict[str, Any]:
    from ranlab.experiment.scenarios import parse_override

    return dict(map(parse_override, settings or []))


@app.command("list")
def list_(
    problem: Annotated[
        str | None, typer.Argument(help="Only this one: scheduling, balancing, power, bandits.")
    ] = None,
    as_json: Json = False,
) -> None:
    """List the built-in scenarios, policies, training methods and studies."""
    from ranlab.cli.printing import print_catalogue, print_list
    from ranlab.experiment.catalogue import catalogue
    from ranlab.studies.frame.listing import studies

    if as_json:
        print(json.dumps(catalogue(problem) | ({} if problem else {"studies": studies()})))
        return
    print_catalogue(catalogue(problem))
    if not problem:
        print_list("Studies", studies())


@app.command()
def show(scenario: Scenario, settings: Settings = None, as_json: Json = False) -> None:
    """Print a scenario as commented TOML, ready to edit and run."""
    from ranlab.experiment.scenarios import load_case
    from ranlab.experiment.toml_text import to_toml

    loaded = load_case(scenario, _overrides(settings)).scenario
    print(loaded.model_dump_json(exclude_none=True) if as_json else to_toml(loaded).rstrip())


@app.command()
def compare(
    scenario: Scenario,
    policies: Policies = None,
    tune: Annotated[
        bool, typer.Option("--tune", help="First fit parameters on separate training episodes.")
    ] = False,
    episodes: Episodes = 64,
    seed: Seed = 0,
    settings: Settings = None,
    out: Out = None,
    overwrite: Overwrite = False,
    as_json: Json = False,
) -> None:
    """Run policies on identical episodes, and write a report."""
    from ranlab.cli.printing import print_result
    from ranlab.experiment.run_folder import fresh_folder

    out = out or fresh_folder(Path(scenario).stem)
    with redirect_stdout(sys.stderr):  # A print in a user's rule must not spoil the JSON.
        result = ranlab.compare(
            scenario,
            policies,
            episodes=episodes,
            seed=seed,
            tune=tune,
            overrides=_overrides(settings),
            out=out,
            overwrite=overwrite,
        )
    print_result(result, out, as_json)


@app.command()
def train(
    scenario: Scenario,
    method: Annotated[
        str | None, typer.Option(metavar="M", help="See `ranlab list`. By default, the best.")
    ] = None,
    rounds: Annotated[
        int | None, typer.Option(metavar="N", help="How long to train. The method has a default.")
    ] = None,
    start: Annotated[
        str | None,
        typer.Option(
            metavar="P", help="A trained policy to go on from, or a rule to imitate first."
        ),
    ] = None,
    resume: Annotated[
        bool, typer.Option("--resume", help="Go on from --out, or from the latest such run.")
    ] = False,
    policies: Policies = None,
    episodes: Episodes = 64,
    seed: Seed = 0,
    settings: Settings = None,
    out: Out = None,
    overwrite: Overwrite = False,
    as_json: Json = False,
) -> None:
    """Train a policy, then compare it with the tuned rules on unseen episodes."""
    from ranlab.cli.printing import print_result
    from ranlab.experiment.run_folder import fresh_folder
    from ranlab.experiment.scenarios import load_case
    from ranlab.experiment.training import Training

    with redirect_stdout(sys.stderr):
        case = load_case(scenario, _overrides(settings))
        run = Training.plan(case, method, rounds, start, policies, episodes, seed)
        out = out or (run.folder_to_resume() if resume else fresh_folder(case.name))
        try:
            fitted = run.fit(out, resume=resume, overwrite=overwrite, show=True)
            result = run.judge(fitted, out, show=True)
        except KeyboardInterrupt:
            print(f"Stopped. To go on, repeat the command with --resume --out {out}")
            raise
    print_result(result, out, as_json)


@app.command()
def sweep(
    file: Annotated[Path, typer.Argument(help="A TOML file that describes the sweep.")],
    episodes: Annotated[
        int | None, typer.Option(metavar="N", help="Evaluation episodes, in place of the file's.")
    ] = None,
    seeds: Annotated[
        list[int] | None,
        typer.Option("--seed", metavar="S", help="In place of the file's seeds. Repeat it."),
    ] = None,
    settings: Settings = None,
    store: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Keeps finished runs. By default, in the user's cache."),
    ] = None,
    ray_address: Annotated[
        str | None,
        typer.Option(metavar="A", help="Run on a Ray cluster: auto, HOST:PORT or ray://HOST:PORT."),
    ] = None,
    out: Out = None,
    overwrite: Overwrite = False,
    as_json: Json = False,
) -> None:
    """Run a grid of settings, policies, methods and seeds. A rerun does only what is missing."""
    from ranlab.cli.printing import print_sweep
    from ranlab.experiment.run_folder import fresh_folder

    out = out or fresh_folder(file.stem)
    with redirect_stdout(sys.stderr):
        try:
            result = ranlab.sweep(
                file,
                episodes=episodes,
                seeds=seeds or None,
                overrides=_overrides(settings),
                store=store,
                ray_address=ray_address,
                out=out,
                overwrite=overwrite,
            )
        except KeyboardInterrupt:
            print("Stopped. The finished runs are stored. To go on, repeat the command.")
            raise
    print_sweep(result, out, as_json)
    if len(result.failures) or result.episodes.empty:
        raise typer.Exit(1)


@app.command()
def export(
    policy: Annotated[
        str, typer.Argument(help="As for `compare`: learned, a trained file, a rule.")
    ],
    out: Annotated[Path, typer.Option(metavar="FILE.onnx", help="The model to write.")],
    problem: Annotated[
        str | None,
        typer.Option(
            metavar="NAME", help="Whose `learned`: scheduling (default), balancing, power."
        ),
    ] = None,
    scenario: Annotated[
        str | None,
        typer.Option(metavar="S", help="The kind of network to export for, and to check on."),
    ] = None,
    settings: Settings = None,
    sample: Annotated[
        Path | None,
        typer.Option(metavar="FILE.npz", help="Also write one step's inputs and outputs."),
    ] = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace the files.")] = False,
    as_json: Json = False,
) -> None:
    """Write a policy as one ONNX model, and check that it acts as the policy does."""
    from ranlab.cli.exporting import print_export

    with redirect_stdout(sys.stderr):
        result = ranlab.export(
            policy,
            out,
            problem=problem,
            scenario=scenario,
            overrides=_overrides(settings),
            sample=sample,
            overwrite=overwrite,
        )
    print_export(result, out, as_json, sample)


@app.command()
def reproduce(
    study: Annotated[
        str | None, typer.Argument(help="A study's name. Leave it out to list them.")
    ] = None,
    quick: Annotated[
        bool, typer.Option("--quick", help="Only check that the study runs. It proves nothing.")
    ] = False,
    seed: Seed = 0,
    out: Out = None,
    overwrite: Overwrite = False,
    as_json: Json = False,
) -> None:
    """Run a paper's experiment, and set its claims beside our figures."""
    from ranlab.cli.printing import print_list, print_reproduction
    from ranlab.studies.frame.listing import studies

    if study is None:
        if as_json:
            print(json.dumps({"studies": studies()}))
        else:
            print_list("Studies", studies())
        return

    from ranlab.experiment.run_folder import fresh_folder

    out = out or fresh_folder(study)
    with redirect_stdout(sys.stderr):
        result = ranlab.reproduce(study, quick=quick, seed=seed, out=out, overwrite=overwrite)
    print_reproduction(result, out, as_json)
