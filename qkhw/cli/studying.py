"""Sweeps with repeats."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from qkhw import limits
from qkhw.cli.group import cli, say
from qkhw.cli.interaction import attended, print_json
from qkhw.cli.options import data_argument, json_option, overwrite_option, store_option
from qkhw.errors import InputError, Paused
from qkhw.store import Store, store_folder

if TYPE_CHECKING:
    from qkhw.studies.subject import Subject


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
@click.argument("name", metavar="SWEEP", type=click.Choice(["shots", "noise", "mitigation", "devices"]))
@click.option(
    "--values", metavar="LIST", help="Such as 16,64 or 0,0.01 or none,readout+zne or fake_fez,FILE."
)
@click.option("--repeats", type=int, help="Independent repeats of each value.  [default: 10]")
@click.option("--run", "run_id", metavar="RUN", help="Study this finished run's winner, on its rows.")
@click.option(
    "--output",
    "-o",
    type=click.Path(file_okay=False, path_type=Path),
    metavar="DIR",
    help="For the tables and plots.  [default: study-SWEEP]",
)
@overwrite_option
@click.option("--workers", type=click.IntRange(1), metavar="N", help="Processes.  [default: one per core]")
@click.option("--cluster", metavar="ADDRESS", help="Use this Dask scheduler's workers instead.")
@data_argument
@store_option
@json_option
def study(
    name: str,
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
    """Sweep shots, noise, mitigation or devices, with repeats.

    Gives test accuracy, Gram error and device time for each value: of --feature-map, of the winner of --run,
    or else of the whole search. Devices are simulated. Repeating a command goes on where it stopped.
    """
    from qkhw.report.outputs import Outputs
    from qkhw.report.study import STUDY_FILES, print_study, write_study
    from qkhw.studies.archive import Archive
    from qkhw.studies.study import Study
    from qkhw.studies.sweeps import SWEEPS, load_study_options
    from qkhw.studies.workers import cluster_workers, local_workers

    sweep, given = SWEEPS[name], {key: value for key, value in options.items() if value is not None}
    if sweep.option in given:
        raise InputError(f"a {name} study sets --{sweep.option} itself; list what to try with --values")
    if cluster and workers:
        raise InputError("--workers counts local processes, so it cannot go with --cluster")
    settings = load_study_options(sweep, given.get("data"), values, repeats)
    limits.STUDY_WORKERS.check(workers or 0, f"--workers {workers}")
    limits.STUDY_CELLS.check(len(sweep.values(settings)) * settings.repeats, "The study")
    subject, folder = _subject(run_id, store, given)
    planned = Study(subject, sweep, sweep.values(settings, subject.mitigations), settings.repeats)
    for note in subject.inputs.data.notes:
        say(note)
    output = output or Path(f"study-{name}")
    outputs = Outputs(output, "study file", overwrite, inputs=subject.inputs.paths)
    try:
        with cluster_workers(cluster) if cluster else local_workers(workers) as pool:
            outputs.check(*STUDY_FILES)
            with attended(False) as (_, progress):
                result = planned.execute(Archive(folder, pool, progress))
    except KeyboardInterrupt:
        raise Paused("interrupted; finished cells are kept, and the same command goes on from them") from None
    outputs.write(partial(write_study, result))
    files = [output / name for name in STUDY_FILES]
    print_json(result | {"files": list(map(str, files))}) if as_json else print_study(result)
    if result["reused_cells"]:
        say(f"Reused {result['reused_cells']} of {len(result['cells'])} cells from earlier studies.")
    say(f"Wrote {', '.join(path.name for path in files)} in {output}")
