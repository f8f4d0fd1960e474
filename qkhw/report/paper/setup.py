"""The sentences on methods that a run and a study of splits share: all that is settled before measuring."""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

import numpy as np

from qkhw.data.wording import counted
from qkhw.kernels import Kernel
from qkhw.report import wording
from qkhw.report.paper.references import cite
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


def software(versions: Mapping[str, str], seeds: str) -> str:
    return (
        f"We used qkhw {versions['qkhw']} with Qiskit {versions['qiskit']} {cite('qiskit2024')} and "
        f"scikit-learn {versions['scikit-learn']} {cite('sklearn2011')}, and {seeds}."
    )


def data_and_split(inputs: Inputs) -> Iterator[str]:
    data, spec, encoders = inputs.data, inputs.spec, inputs.data.preprocessor.encoders
    label = f"{len(data.classes)} classes" if data.classes else "a numeric label"
    dropped = f" ({data.dropped_rows:,} of them dropped)" * bool(data.dropped_rows)
    yield (
        f"The data set {data.name} has {data.rows:,} rows{dropped}, {counted(len(encoders), 'feature')} "
        f"and {label}."
    )
    if any(each.categories for each in encoders):
        yield f"Text was coded as 0/1 columns, which made {counted(data.train.full.shape[1], 'feature')}."
    yield (
        "Any missing value was filled with the training rows' median or commonest text, and any value "
        "far outside "
        "their range was drawn in."
    )
    tested = f"{len(data.test):,} {'rows of a separate file' if spec.test else 'other rows'}"
    validating = f" and {len(data.validation):,} validation" * bool(len(data.validation))
    yield (
        f"We took {len(data.train):,} training{validating} rows "
        f"{_how_drawn(inputs)}, "
        f"and tested on {tested}, which no choice depended on."
    )
    if has_groups(inputs):
        yield "Rows of one group, or copies of a row, were kept on one side of the split."


def has_groups(inputs: Inputs) -> bool:
    known, test = inputs.known, inputs.data.test
    return len(set(known.group_codes)) < len(known) or len(set(test.groups)) < len(test)


def reduction(inputs: Inputs, kept: str) -> str:
    """Empty if the circuit took every feature."""
    features = len(inputs.data.features)
    is_reduced = features < inputs.data.train.full.shape[1]
    return f"The circuit took {features} {kept}, chosen on the training rows." * is_reduced


def _how_drawn(inputs: Inputs) -> str:
    data = inputs.data
    lines = np.concatenate([data.train.lines, data.validation.lines])
    if inputs.spec.split == "ordered" or (np.diff(lines) > 0).all():  # a built-in set may have its own order
        return "in the order of the file"
    if not data.classes:
        return "at random"
    fewest, most = (int(each(np.bincount(inputs.known.y))) for each in (min, max))
    if fewest == most:
        return f"at random, {most:,} of each class in all"
    return f"at random, from {fewest:,} of the smallest class to {most:,} of the largest"


def source_of_map(inputs: Inputs) -> Iterator[str]:
    spec = inputs.spec
    rows = "the validation rows" if spec.scoring == "holdout" and spec.validation != 0 else _known(inputs)
    if inputs.feature_map is None:
        searches = ", and ".join(text for name, text in _SEARCHES.items() if spec.search in (name, "both"))
        kernels = "measured kernels" if inputs.measures_search else "a model of the device's noise"
        kernels = "exact kernels" if inputs.backend.exact else kernels
        yield f"The feature map was chosen by {searches}, on {rows} and {kernels}."
        yield "Only entangled maps were admitted." * spec.entangled
    else:
        name = Path(spec.feature_map or "zz").name
        yield f"The feature map was fixed ({name}), less any gates that cannot change the kernel."
        yield f"The scaling of its inputs was chosen on {rows}." * (spec.scaling == "auto")
    if len(inputs.kernels) > 1:
        yield f"The {_listed(each.name for each in inputs.kernels)} kernels competed on the same rows."


def _known(inputs: Inputs) -> str:
    return f"the {wording.known_rows(len(inputs.data.validation))}"


def kernel_cited(name: str) -> str:
    return f"the {name} kernel {_KERNEL_SOURCES.get(name, '')}".strip()


def circuits_of(kernel: Kernel) -> str:
    return "overlap circuit U†(x′)U(x)" if kernel.measures_pairs else "Pauli basis of U(x)"


def mitigation(written: str) -> str:
    used = [text for name, text in _MITIGATIONS.items() if name in written]
    return f"Errors were mitigated by {_listed(used)}." if used else "Errors were not mitigated."


def head(inputs: Inputs) -> Iterator[str]:
    spec = inputs.spec
    rows = _known(inputs) if spec.refit else "the training rows"
    yield f"On {rows} we trained {inputs.task.described(bool(spec.C) or spec.has_plain_head)}."
    if spec.ensemble > 1:
        yield (
            f"That was done for each of the best maps, up to {spec.ensemble}. All scores are of their "
            "outputs' mean, "
            "with weights from BIC."
        )


def baselines(inputs: Inputs, kinds: Iterable[str]) -> str:
    names = _listed(wording.baseline_name(kind, inputs.task.learner) for kind in kinds)
    return (
        f"The classical baselines were {names}, each tuned by cross-validation on the same "
        f"{wording.known_rows(len(inputs.data.validation))}, with all features."
    )


def ablation(figures: wording.Figures, has_noise: bool) -> str:
    text = wording.ablation_text(figures, has_noise)
    return text and f"Simulated and trained afresh, the model reached {text}."


def _listed(names: Iterable[str]) -> str:
    *others, last = names
    return f"{', '.join(others)} and {last}" if others else last
