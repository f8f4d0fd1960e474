"""Sweeps with repeats, and repeated splits."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import click

from qkhw import limits
from qkhw.cli.group import cli, say
from qkhw.cli.interaction import attended, print_json
from qkhw.cli.options import data_argument, json_option, overwrite_option, store_option
from qkhw.errors import InputError, Paused
from qkhw.store import Store, store_folder

if TYPE_CHECKING:
    from qkhw.runs.inputs import Inputs
    from qkhw.studies.archive import Archive
    from qkhw.studies.subject import Subject


class _Planned(NamedTuple):
    """A study that has been checked, and how to show its result."""

    inputs: "Inputs"
    store: Path  # which keeps its finished cells
    execute: Callable[["Archive"], dict[str, Any]]
    show: Callable[[dict[str, Any]], None]
    write: Callable[..., None]
    files: Sequence[str]


def _sweep(
    name: str,
    values: str | None,
    repeats: int | None,
    run_id: str | None,
    store: Path | None,
    given: dict[str, Any],
) -> _Planned:
    from qkhw.report.study import STUDY_FILES, print_study, write_study
    from qkhw.studies.study import Study
    from qkhw.studies.sweeps import SWEEPS, load_study_options

    if (sweep := SWEEPS[name]).option in given:
        raise InputError(f"a {name} study sets --{sweep.option} itself; list what to try with --values")
    settings = load_study_options(name, given.get("data"), values, repeats)
    limits.STUDY_CELLS.check(len(sweep.values(settings)) * settings.repeats, "The study")
    subject, folder = _subject(run_id, store, given)
    planned = Study(subject, sweep, sweep.values(settings, subject.mitigations), settings.repeats)
    return _Planned(subject.inputs, folder, planned.execute, print_study, write_study, STUDY_FILES)


def _splits(
    values: str | None, repeats: int | None, run_id: str | None, store: Path | None, given: dict[str, Any]
) -> _Planned:
    from qkhw.report.splits import SPLITS_FILES, answer, print_splits, write_splits
    from qkhw.runs import load_spec
    from qkhw.studies.splits import Splits
    from qkhw.studies.sweeps import load_study_options

    if values is not None:
        raise InputError("a study of splits has no --values; --repeats says how many splits")
    if run_id:
        raise InputError(
            "a run's winner has seen other splits' test rows, so --run cannot go with splits; give the "
            "job.toml of its export, or its table and options"
        )
    settings = load_study_options("splits", given.get("data"), None, repeats)
    limits.STUDY_CELLS.check(settings.repeats, "The study")
    spec = load_spec(given.pop("data", None), store=store, **given)
    splits = Splits(spec, settings.repeats)

    def execute(archive: "Archive") -> dict[str, Any]:
        result = splits.execute(archive)
        return result | {"answer": answer(result, splits.first)}

    show, write = (partial(each, inputs=splits.first) for each in (print_splits, write_splits))
    return _Planned(splits.first, store_folder(spec.store), execute, show, write, SPLITS_FILES)


def _subject(run_id: str | None, store: Path | None, given: dict[str, Any]) -> tuple["Subject", Path]:
    """What to study, and the store that keeps its finished cells."""
    from qkhw.runs import load_spec
    from qkhw.runs.finished import FinishedRun
    from qkhw.studies.subject import subject_of_run, subject_of_spec

    if run_id:
        with Store(store) as opened:
            return subject_of_run(FinishedRun.load(opened, run_id), given), opened.folder
    spec = load_spec(given.pop("data", None), store=store, **given)
    return subject_of_spec(spec), store_folder(spec.store)


@cli.command(flags=["RunSpec"])
@click.argument(
    "kind", metavar="STUDY", type=click.Choice(["splits", "shots", "noise", "mitigation", "devices"])
)
@click.option(
    "--values", metavar="LIST", help="Such as 16,64 or 0,0.01 or none,readout+zne or fake_fez,FILE."
)
@click.option("--repeats", type=int, help="Splits, or repeats of each value.  [default: 10]")
@click.option("--run", "run_id", metavar="RUN", help="Study this finished run's winner, on its rows.")
@click.option(
    "--output",
    "-o",
    type=click.Path(file_okay=False, path_type=Path),
    metavar="DIR",
    help="For the tables and plots.  [default: study-NAME]",
)
@overwrite_option
@click.option("--workers", type=click.IntRange(1), metavar="N", help="Processes.  [default: one per core]")
@click.option("--cluster", metavar="ADDRESS", help="Use this Dask scheduler's workers instead.")
@data_argument
@store_option
@json_option
def study(
    kind: str,
    values: str | None,
    repeats: int | None,
    run_id: str | None,
    output: Path | None,
    overwrite: bool,
    workers: int | None,
    cluster: str | None,
    store: Path | None,
    as_json: bool,
    **options: Any,
) -> None:
    """Repeat a run over splits, or sweep shots, noise, mitigation or devices.

    `splits` tests the whole run against its baselines. A sweep gives test accuracy, Gram error and device
    time for each value: of --feature-map, of the winner of --run, or else of the whole search.
    Devices are simulated. Repeating a command goes on where it stopped.
    """
    from qkhw.report.outputs import Outputs
    from qkhw.studies.archive import Archive
    from qkhw.studies.workers import cluster_workers, local_workers

    if cluster and workers:
        raise InputError("--workers counts local processes, so it cannot go with --cluster")
    limits.STUDY_WORKERS.check(workers or 0, f"--workers {workers}")
    given = {key: value for key, value in options.items() if value is not None}
    if "name" in given:
        raise InputError("--name names a run, and a study is none; --output names its folder")
    planned = (_splits if kind == "splits" else partial(_sweep, kind))(values, repeats, run_id, store, given)
    for note in planned.inputs.data.notes:
        say(note)
    output = output or Path(f"study-{kind}")
    outputs = Outputs(output, "study file", overwrite, inputs=planned.inputs.paths)
    try:
        with cluster_workers(cluster) if cluster else local_workers(workers) as pool:
            outputs.check(*planned.files)
            with attended(False) as (_, progress):
                result = planned.execute(Archive(planned.store, pool, progress))
    except KeyboardInterrupt:
        raise Paused("interrupted; finished cells are kept, and the same command goes on from them") from None
    outputs.write(lambda folder: planned.write(result, folder=folder))
    files = [output / name for name in planned.files]
    print_json(result | {"files": list(map(str, files))}) if as_json else planned.show(result)
    if result["reused_cells"]:
        say(f"Reused {result['reused_cells']} of {len(result['cells'])} cells from earlier studies.")
    say(f"Wrote {', '.join(path.name for path in files)} in {output}")
