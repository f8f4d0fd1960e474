"""What a run did, in the sentences of a paper."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from qkhw.data.wording import counted
from qkhw.report import wording
from qkhw.report.paper.references import cite
from qkhw.runs.ablation import closed_form_text
from qkhw.runs.finished import FinishedRun
from qkhw.runs.inputs import Inputs

_SEARCHES = {
    "bic": f"a compositional search, after Torabian and Krems {cite('torabian2022')}",
    "ga": f"a genetic search, after Chen and Chern {cite('chen2022')}",
}
_KERNEL_SOURCES = {"fidelity": cite("havlicek2019"), "projected": cite("huang2021")}
_MITIGATIONS = {
    "readout": f"readout correction with mitiq {cite('mitiq2022')}",
    "rescale": "rescaling by the measured diagonal",
    "zne": f"zero-noise extrapolation with mitiq {cite('mitiq2022')}",
}


def methods_of_run(run: FinishedRun) -> Iterator[str]:
    figures, inputs, winner = run.evidence.figures, run.inputs, run.model.members[0].candidate
    model, cost, task = figures["model"], figures["model"]["native_cost"], run.model.task
    yield software(figures["versions"], f"the seed {inputs.spec.seed}")
    yield from data_and_split(inputs)
    yield source_of_map(inputs)
    if inputs.feature_map is None:
        yield f"In all, {figures['search']['scored']:,} candidates were scored."
    if winner.trained:
        yield f"We fitted {counted(len(winner.trained), 'parameter')} of it to the training rows."
    settings = "".join(
        f", {each}" for each in wording.settings_text(winner.kernel.settings()) if "method" not in each
    )
    yield (
        f"The resulting circuit U(x) has {counted(model['qubits'], 'qubit')}, the input scaling "
        f"'{model['scaling']}', and {counted(cost['two_qubit_gates'], 'two-qubit gate')} and depth "
        f"{cost['depth']} in the native gates of {model['native_device']}."
    )
    yield f"We used {kernel_cited(winner.kernel.name)}, {winner.kernel.formula}{settings}."
    yield f"It {closed_form_text(figures['closed_form'], winner.can_simulate)}."
    yield from _measurement(run)
    yield _head(run)
    yield baselines(inputs, figures["baselines"])
    yield (
        f"The one with the best cross-validated {task.headline_name} was compared with the quantum kernel "
        "by a paired 95% interval over the test rows, with the rows of a group counted as one."
    )
    yield wording.verdict_text(figures, task.learner, task.headline_name)
    if text := wording.ablation_text(figures, run.device is not None):
        yield f"Simulated and trained afresh, the same circuit reached {text}."


def software(versions: Mapping[str, str], seeds: str) -> str:
    return (
        f"We used qkhw {versions['qkhw']} with Qiskit {versions['qiskit']} {cite('qiskit2024')} and "
        f"scikit-learn {versions['scikit-learn']} {cite('sklearn2011')}, and {seeds}."
    )


def data_and_split(inputs: Inputs) -> Iterator[str]:
    data, spec = inputs.data, inputs.spec
    label = f"{len(data.classes)} classes" if data.classes else "a numeric label"
    dropped = f" ({data.dropped_rows:,} of them dropped)" * bool(data.dropped_rows)
    columns = data.train.full.shape[1]
    yield (
        f"The data set {data.name} has {data.rows:,} rows{dropped}, {counted(columns, 'feature')} and "
        f"{label}."
    )
    drawn = _how_drawn(inputs)
    yield (
        f"We took {len(data.train):,} training and {len(data.validation):,} validation rows {drawn}, and "
        "tested on "
        f"{len(data.test):,} {'rows of a separate file' if spec.test else 'other rows'}, which no choice "
        "depended on."
    )
    if len(set(inputs.known.group_codes)) < len(inputs.known) or len(set(data.test.groups)) < len(data.test):
        yield "Rows of one group, or copies of a row, were kept on one side of the split."
    if len(data.features) < columns:
        kept = "principal components" if data.preprocessor.reduction.components else "features"
        yield f"The circuit took {len(data.features)} {kept}, chosen on the training rows."


def _how_drawn(inputs: Inputs) -> str:
    data, known = inputs.data, inputs.known
    lines = np.concatenate([data.train.lines, data.validation.lines])
    if inputs.spec.split == "ordered" or (np.diff(lines) > 0).all():  # a built-in set may have its own order
        return "in the order of the file"
    if not data.classes:
        return "at random"
    fewest, most = (int(each(np.bincount(known.y))) for each in (min, max))
    return f"at random, with {fewest if fewest == most else f'{fewest} to {most}'} of each class in all"


def source_of_map(inputs: Inputs) -> str:
    spec = inputs.spec
    if inputs.feature_map is not None:
        return f"The feature map was fixed ({Path(spec.feature_map or 'zz').name})."
    searches = ", and ".join(text for name, text in _SEARCHES.items() if spec.search in (name, "both"))
    rows = "the validation rows" if spec.scoring == "holdout" else "the training and validation rows"
    where = (
        "exact kernels"
        if inputs.backend.exact
        else "measured kernels"
        if inputs.measures_search
        else "a model of the device's noise"
    )
    return (
        f"The feature map was chosen by {searches}, on {rows} and "
        f"{where}{', among entangled maps only' * spec.entangled}."
    )


def kernel_cited(name: str) -> str:
    return f"the {name} kernel {_KERNEL_SOURCES.get(name, '')}".strip()


def baselines(inputs: Inputs, kinds: Mapping[str, Any]) -> str:
    *names, last = (wording.baseline_name(kind, inputs.task.learner) for kind in kinds)
    return (
        f"The classical baselines were {', '.join(names)} and {last}, each tuned by cross-validation on the "
        "same training and validation rows, with all features."
    )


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
    circuits = "overlap circuit U†(x′)U(x)" if winner.kernel.measures_pairs else "Pauli basis of U(x)"
    yield (
        f"Each {circuits} had {backend['shots']:,} shots for the rows trained on and on average "
        f"{backend['new_row_shots']:,g} for the test rows, with up to "
        f"{counted(len(backend['tiles']), 'circuit')} side by side."
    )
    if not backend["simulated"] or backend.get("noise") == "harsh":  # else they change no count
        yield "The circuits were Pauli twirled." * bool(backend.get("twirling", spec.twirling))
        yield "Idle qubits were dynamically decoupled." * spec.decoupling
    if winner.kernel.measures_pairs:
        yield f"A test row was paired with {run.result['model']['columns']:,} of the rows trained on."
    used = [text for name, text in _MITIGATIONS.items() if name in backend["mitigation"]]
    yield f"Errors were mitigated by {' and '.join(used)}." if used else "Errors were not mitigated."
    spent = run.result["usage"].get("full_price") or run.result["usage"]
    reused = ", beside counts from earlier runs" * bool(not backend["simulated"] and spent["cached_entries"])
    yield f"The run took {wording.spending(spent | {'cached_entries': 0}, backend['simulated'])}{reused}."


def _head(run: FinishedRun) -> str:
    spec, model = run.inputs.spec, run.result["model"]
    rows = "the training and validation rows" if spec.refit else "the training rows"
    ensemble = f", as the best of {len(model['ensemble'])} maps that were averaged with weights from BIC" * (
        len(model["ensemble"]) > 1
    )
    learner = run.model.task.described(bool(spec.C) or spec.has_plain_head)
    return f"On {rows} we trained {learner} (C = {model['C']:g}){ensemble}."
