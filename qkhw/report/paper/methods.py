"""What a run did, in the sentences of a paper."""

from collections.abc import Iterator
from pathlib import Path

from qkhw.data.wording import counted
from qkhw.report import wording
from qkhw.report.paper import setup
from qkhw.runs.ablation import closed_form_text
from qkhw.runs.finished import FinishedRun


def methods_of_run(run: FinishedRun) -> Iterator[str]:
    """An empty sentence is one that does not apply."""
    figures, inputs, task = run.evidence.figures, run.inputs, run.model.task
    yield setup.software(figures["versions"], f"the seed {inputs.spec.seed}")
    yield from setup.data_and_split(inputs)
    has_components = inputs.data.preprocessor.reduction.components
    yield setup.reduction(inputs, "principal components" if has_components else "features")
    yield from setup.source_of_map(inputs)
    yield from _circuit(run)
    yield from _measurement(run)
    yield from setup.head(inputs)
    yield f"The best fit had C = {figures['model']['C']:g}."
    yield setup.baselines(inputs, figures["baselines"])
    grouped = ", with the rows of a group counted as one" * setup.has_groups(inputs)
    yield (
        f"The one with the best cross-validated {task.headline_name} was compared with the quantum kernel "
        f"by a paired 95% interval over the test rows{grouped}."
    )
    yield wording.verdict_text(figures, task.learner, task.headline_name)
    yield setup.ablation(figures, run.device is not None)


def _circuit(run: FinishedRun) -> Iterator[str]:
    figures, winner = run.evidence.figures, run.model.members[0].candidate
    model, cost = figures["model"], figures["model"]["native_cost"]
    if run.inputs.feature_map is None:
        yield f"In all, {figures['search']['scored']:,} candidates were scored."
    if winner.trained:
        yield f"We fitted {counted(len(winner.trained), 'parameter')} of the map to the training rows."
    yield (
        f"The {'best' if len(model['ensemble']) > 1 else 'resulting'} circuit U(x) has "
        f"{counted(model['qubits'], 'qubit')}, and "
        f"{counted(cost['two_qubit_gates'], 'two-qubit gate')} and depth {cost['depth']} in the native "
        "gates of "
        f"{model['native_device']}. Its inputs have qkhw's scaling '{model['scaling']}'."
    )
    settings = (
        f", {each}" for each in wording.settings_text(winner.kernel.settings()) if "method" not in each
    )
    yield f"We used {setup.kernel_cited(winner.kernel.name)}, {winner.kernel.formula}{''.join(settings)}."
    yield f"It {closed_form_text(figures['closed_form'], winner.can_simulate)}."


def _measurement(run: FinishedRun) -> Iterator[str]:
    backend, spec, winner = run.result["backend"], run.inputs.spec, run.model.members[0].candidate
    if error := backend.get("simulation_error"):
        yield f"The simulation was {wording.truncation_text(error)}."
    if run.device is None:
        yield "The kernel was simulated classically, without noise or shots; no quantum hardware was used."
        return
    dated = f", as calibrated on {backend['calibrated_at'][:10]}" if backend["calibrated_at"] else ""
    if backend["simulated"]:
        harsh = ", with coherent errors, crosstalk and drift added" * (backend.get("noise") == "harsh")
        yield (
            "No quantum hardware was used: we simulated the noise of "
            f"{Path(backend['name']).name}{dated}{harsh}."
        )
    else:
        yield f"The circuits ran on the quantum processor {backend['name']}{dated}."
    yield (
        f"Each {setup.circuits_of(winner.kernel)} had {backend['shots']:,} shots for the rows trained on "
        "and on average "
        f"{backend['new_row_shots']:,g} for the test rows, with up to "
        f"{counted(len(backend['tiles']), 'circuit')} side by side."
    )
    if not backend["simulated"] or backend.get("noise") == "harsh":  # else they change no count
        yield "The circuits were Pauli twirled." * bool(backend.get("twirling", spec.twirling))
        yield "Idle qubits were dynamically decoupled." * spec.decoupling
    if winner.kernel.measures_pairs:
        yield f"A test row was paired with {run.result['model']['columns']:,} of the rows trained on."
    yield setup.mitigation(backend["mitigation"])
    spent = run.result["usage"].get("full_price") or run.result["usage"]
    reused = ", beside counts from earlier runs" * bool(not backend["simulated"] and spent["cached_entries"])
    yield f"The run took {wording.spending(spent | {'cached_entries': 0}, backend['simulated'])}{reused}."
