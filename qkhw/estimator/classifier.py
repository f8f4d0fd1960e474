"""The whole pipeline as a scikit-learn classifier."""

import uuid
import warnings
from dataclasses import replace
from functools import partial
from numbers import Integral
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from qiskit import QuantumCircuit
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags, check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from qkhw.data import Familiarity, prepare_arrays
from qkhw.errors import InputError
from qkhw.maps import FeatureMap
from qkhw.maps.qiskit_io import from_qiskit
from qkhw.report.outputs import Outputs
from qkhw.runs import service
from qkhw.runs.inputs import Inputs, map_from_file
from qkhw.runs.instrument import measure, simulated_device
from qkhw.runs.measure_options import validated
from qkhw.runs.model import MODEL_SIGNATURE, Model
from qkhw.runs.prediction import judged
from qkhw.runs.refitting import Predictor
from qkhw.runs.spec import RunSpec
from qkhw.store import Store, Usage, store_folder

# These are read again at every prediction, so `set_params` can move a fitted model or raise its budget.
_MEASURING = ("backend", "engine", "budget", "shots", "tiles", "mitigation")


class _Account(NamedTuple):
    """Where an estimator and its clones record their spending.

    The folders are pinned, since a worker process that found another store would get a second budget.
    """

    id: str
    working_folder: Path
    default_store: Path

    def store(self, named: str | Path | None) -> Path:
        return self.working_folder / Path(named).expanduser() if named else self.default_store


class QuantumKernelSVC(ClassifierMixin, BaseEstimator):
    """Searches for a quantum kernel, or takes `feature_map`, and fits a class-balanced SVM to it.

    The parameters are the options of `qkhw run`, with `random_state` for the seed; None leaves the choice
    to qkhw. `feature_map` is a name, a file or a Qiskit circuit. `options` holds any other keys of a job
    file, such as `{"ga": {"population": 20}}`.

    `fit` uses up to 100 training and 100 validation rows unless `train` and `validation` say otherwise, and
    warns if that leaves rows out. `budget` caps all fits and predictions of this object and its clones
    together; without one, nothing is sent to a real device.

    Learned: `classes_`, `feature_map_`, `scaling_` (of its inputs), `C_`, `validation_` (the winner's score),
    `usage_` (what the fit bought) and `notes_` (what was done to the rows and columns).
    """

    def __init__(
        self,
        search: str | None = None,
        backend: str | Path = "exact",
        *,
        feature_map: str | Path | QuantumCircuit | FeatureMap | None = None,
        C: float | None = None,
        scaling: str = "auto",
        effort: float = 1.0,
        ensemble: int = 1,
        train: int | None = None,
        validation: int | None = None,
        split: str | None = None,
        qubits: int | None = None,
        reduction: str = "auto",
        group: str | int | None = None,
        allow_unfamiliar: bool = False,
        measure: str = "finalists",
        engine: str = "fast",
        budget: str | float | None = None,
        shots: int | None = None,
        tiles: int | None = None,
        mitigation: str | None = None,
        store: str | Path | None = None,
        options: dict[str, Any] | None = None,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.search = search
        self.backend = backend
        self.feature_map = feature_map
        self.C = C
        self.scaling = scaling
        self.effort = effort
        self.ensemble = ensemble
        self.train = train
        self.validation = validation
        self.split = split
        self.qubits = qubits
        self.reduction = reduction
        self.group = group
        self.allow_unfamiliar = allow_unfamiliar
        self.measure = measure
        self.engine = engine
        self.budget = budget
        self.shots = shots
        self.tiles = tiles
        self.mitigation = mitigation
        self.store = store
        self.options = options
        self.random_state = random_state
        self._account = _Account(uuid.uuid4().hex, Path.cwd(), store_folder(None))

    def __sklearn_clone__(self) -> Self:
        clone = super().__sklearn_clone__()
        clone._account = self._account
        return clone

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        # A row's shot noise depends on the rows that share its job.
        tags.non_deterministic = self.backend != "exact"
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_model")

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Raises Paused, with nothing lost, if the budget is missing or too small; fit again to go on."""
        rows, labels = validate_data(self, self._with_numbered_groups(X), y, dtype=np.float64)
        check_classification_targets(labels)
        classes, codes = np.unique(labels, return_inverse=True)
        if len(classes) < 2:
            raise InputError("y has only one class, and a classifier needs two or more")
        inputs = self._inputs(rows, codes)
        used = len(inputs.problem.y)
        if used < len(rows) and self.train is None and self.validation is None:
            message = (
                f"fitting to {used} of the {len(rows):,} rows; set train and validation to choose how many"
            )
            warnings.warn(message, stacklevel=2)
        outcome, usage = service.fit(inputs, self._account.id)
        label_type = "str" if classes.dtype.kind == "U" else classes.dtype.name
        self._adopt(replace(outcome.trained.model, classes=tuple(map(str, classes)), label_type=label_type))
        self.classes_, self.usage_, self.notes_ = classes, usage, inputs.data.notes
        self.validation_ = outcome.trained.score.to_json()
        return self

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """Rows × `classes_`, for classes as common as in the `y` of `fit`."""
        votes = self._votes(X)
        return self._model.at_class_shares(votes)

    def predict(self, X: ArrayLike) -> np.ndarray:
        """The classes that favour balanced accuracy, which for a rare class need not be the most probable."""
        best = self._votes(X).argmax(axis=1)
        return self.classes_[best]

    def decision_function(self, X: ArrayLike) -> np.ndarray:
        """For two equally common classes the log odds of the second; for more, each one's log probability."""
        logarithms = np.log(self._votes(X).clip(np.finfo(float).tiny))
        return logarithms[:, 1] - logarithms[:, 0] if len(self.classes_) == 2 else logarithms

    def total_usage(self) -> Usage:
        """What counts against `budget`: all fits and predictions of this object and its clones."""
        folder = self._account.store(self.store)
        if not folder.exists():
            return Usage()
        with Store(folder) as store:
            return store.ledger.usage(self._account.id)

    def save(self, path: str | Path, *, overwrite: bool = False) -> None:
        """Write the JSON file that `load` and `qkhw predict` read. It holds no budget.

        Raises InputError rather than replace a file that is no model, unless told to `overwrite`.
        """
        check_is_fitted(self)
        path = Path(path)
        outputs = Outputs(path.parent, "model", overwrite, signature=MODEL_SIGNATURE)
        outputs.write(lambda draft: self._model.save(draft / path.name))

    @classmethod
    def load(cls, path: str | Path, **parameters: Any) -> Self:
        """A model from `save` or `qkhw export`. `parameters`, such as budget, apply to predictions."""
        model = Model.load(path)
        saved = model.options.model_dump(include={"backend", "engine", "shots", "mitigation"})
        estimator = cls(**saved, random_state=model.options.seed).set_params(**parameters)
        estimator._adopt(model)
        estimator.classes_, estimator.usage_, estimator.notes_ = model.labels, Usage(), ()
        estimator.n_features_in_ = len(model.preprocessor.columns)
        if model.preprocessor.has_header:
            estimator.feature_names_in_ = np.array(model.preprocessor.columns, dtype=object)
        return estimator

    def _with_numbered_groups(self, X: ArrayLike) -> ArrayLike:
        """Ids may be texts, which scikit-learn's checks refuse."""
        if isinstance(X, pd.DataFrame) and isinstance(self.group, str) and self.group in X.columns:
            return X.assign(**{self.group: pd.factorize(X[self.group], sort=True, use_na_sentinel=False)[0]})
        return X

    def _votes(self, X: ArrayLike) -> np.ndarray:
        check_is_fitted(self)
        given = {name: getattr(self, name) for name in _MEASURING} | {"backend": str(self.backend)}
        if (key := tuple(map(repr, given.values()))) not in self._predictors:
            self._predictors[key] = Predictor(self._model, **given)
        predictor = self._predictors[key]
        model, familiarity = predictor.model, Familiarity(self._model.preprocessor.encoders)
        # A model from a table file finds its columns by name, and encodes and fills them as it did there.
        # So does one fitted with `group`, whose column new rows need not have.
        if model.preprocessor.label_at is None and model.preprocessor.table_width == len(
            model.preprocessor.columns
        ):
            X = validate_data(self, X, dtype=np.float64, reset=False)
        rows = model.preprocessor.transform(X, familiarity)
        tell = partial(warnings.warn, stacklevel=3)
        for note in judged(model, familiarity, self.allow_unfamiliar):
            tell(note)
        votes, _ = measure(
            "prediction",
            lambda meter: predictor.on(meter.device, tell).votes(rows, meter),
            model.options,
            store=self._account.store(self.store),
            snapshot=model.snapshot,
            account=self._account.id,
        )
        return votes.probabilities

    def _adopt(self, model: Model) -> None:
        self._model, best = model, model.members[0]
        # By their options, since a refit takes a while.
        self._predictors: dict[tuple[str, ...], Predictor] = {}
        self.feature_map_, self.scaling_ = best.candidate.feature_map, best.candidate.scaling
        self.C_ = best.classifier.C

    def _inputs(self, X: np.ndarray, y: np.ndarray) -> Inputs:
        spec = self._spec()
        spec.check_limits()
        if isinstance(self.feature_map, str | Path | None):
            circuit = map_from_file(spec)
        else:
            given = self.feature_map
            circuit = given if isinstance(given, FeatureMap) else from_qiskit(given)
        data = prepare_arrays(
            X,
            y,
            spec,
            feature_count=circuit.features if circuit else None,
            feature_names=getattr(self, "feature_names_in_", None),
        )
        return Inputs.of(spec, data, circuit, simulated_device(spec))

    def _spec(self) -> RunSpec:
        values = self.get_params(deep=False)
        options, seed = values.pop("options") or {}, values.pop("random_state")
        if not isinstance(seed, Integral):
            seed = check_random_state(seed).randint(2**31 - 1)
        values |= {"backend": str(self.backend), "seed": seed, "store": self._account.store(self.store)}
        if self.feature_map is not None:
            is_named = isinstance(self.feature_map, str | Path)
            values["feature_map"] = str(self.feature_map) if is_named else "circuit"
        if repeated := sorted(values.keys() & options.keys()):
            raise InputError(f"{repeated[0]!r} is set by a parameter of its own, not in options")
        given = {name: value for name, value in values.items() if value is not None}
        return validated(RunSpec, given | options)
