"""What the scikit-learn classifier and regressor share: options, spending, fitting, measuring and files."""

import uuid
import warnings
from copy import copy
from dataclasses import replace
from functools import partial
from numbers import Integral
from pathlib import Path
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from qkhw.backends import backend_name, describe_backend, simulated_device
from qkhw.data import Familiarity, prepare_arrays
from qkhw.errors import InputError
from qkhw.estimator.grids import admit_circuits
from qkhw.estimator.parameters import OPTION_DEFAULTS, constructor
from qkhw.estimator.weights import Weighted
from qkhw.maps import FeatureMap
from qkhw.maps.qiskit_io import from_qiskit
from qkhw.options import MeasureOptions, RunSpec, validated
from qkhw.report.outputs import Outputs
from qkhw.runs import service
from qkhw.runs.inputs import Inputs, check_spec, map_from_file
from qkhw.runs.measuring import measure, usage_of
from qkhw.runs.model import MODEL_SIGNATURE, Model
from qkhw.runs.prediction import familiarity_notes
from qkhw.runs.problems import with_room
from qkhw.runs.refitting import Predictor
from qkhw.store import Usage, store_folder
from qkhw.tasks import TASKS

# These are read again at every prediction, so `set_params` can move a fitted model or raise its budget.
_MEASURING = tuple(name for name in MeasureOptions.model_fields if name in OPTION_DEFAULTS)
_ESTIMATORS = {"classification": "QuantumKernelSVC", "regression": "QuantumKernelRegressor"}

admit_circuits()


class _Account(NamedTuple):
    """Where an estimator and its clones record their spending.

    The folders are pinned, since a worker process that found another store would get a second budget.
    """

    id: str
    working_folder: Path
    default_store: Path

    def store(self, named: str | Path | None) -> Path:
        return self.working_folder / Path(named).expanduser() if named else self.default_store


class QuantumKernelEstimator(BaseEstimator):
    """Searches for a quantum kernel, or takes `feature_map`, and fits a task's model to it.

    Every option of `qkhw run` that is not about a table file is a parameter, with the same default. The
    exceptions are listed here, and docs/python.md has the rest.

    Args:
        search: By default "both", or "none" if `feature_map` is given.
        backend: A name, by default "exact", or a Qiskit `BackendV2`.
        feature_map: A name, a file, a Qiskit circuit or an earlier `feature_map_`.
        trainable: The circuit's parameters, or vectors of them, that are weights to fit; or their names.
        budget: Caps all fits and predictions of this object and its clones together. Without one, nothing
            is sent to a real device.
        options: Job-file keys, for the tables of the searches: `{"ga": {"population": 20}}`.
        random_state: The seed.

    Attributes:
        feature_map_: The winning circuit.
        scaling_: What is applied to its inputs.
        trained_: The values of the trainable parameters, by name.
        kernel_: The kernel's name and settings.
        C_: The inverse strength of the regularisation.
        validation_: The winner's score.
        usage_: What the fit bought.
        notes_: What was done to the rows and columns.
    """

    _task_name: ClassVar[str]

    __init__ = constructor()

    def _open_account(self) -> None:
        self._account = _Account(uuid.uuid4().hex, Path.cwd(), store_folder(None))

    def __sklearn_clone__(self) -> Self:
        # A backend object may hold a connection, which must not be copied.
        original = copy(self).set_params(backend=None)
        clone = BaseEstimator.__sklearn_clone__(original).set_params(backend=self.backend)
        clone._account = self._account
        return clone

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        # A row's shot noise depends on the rows that share its job.
        tags.non_deterministic = not (isinstance(self.backend, str) and describe_backend(self.backend).exact)
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_model")

    def total_usage(self) -> Usage:
        """What counts against `budget`: all fits and predictions of this object and its clones."""
        return usage_of(self._account.id, self._account.store(self.store))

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
        if model.task.name != cls._task_name:
            raise InputError(f"{path} holds a {model.task.name}; load it with {_ESTIMATORS[model.task.name]}")
        saved = model.options.model_dump(include={"backend", "engine", "shots", "mitigation"})
        # Weights belong to one circuit's qubits, and so not to whatever a new fit finds.
        kernel = model.members[0].candidate.kernel.to_json() | {"weights": None}
        estimator = cls(**saved, **kernel, random_state=model.options.seed)
        estimator._adopt(model)
        estimator.set_params(**parameters)
        estimator.usage_, estimator.notes_ = Usage(), ()
        estimator.n_features_in_ = len(model.preprocessor.columns)
        if model.preprocessor.has_header:
            estimator.feature_names_in_ = np.array(model.preprocessor.columns, dtype=object)
        return estimator

    def _weighted(self, X: np.ndarray, y: np.ndarray, sample_weight: ArrayLike | None) -> Weighted:
        return Weighted.of(X, y, sample_weight, keeps_order=self._settings()["split"] == "ordered")

    def _fit(self, rows: Weighted) -> Model:
        """Its labels are as the task's labelling takes them."""
        # The grids of C are made for weights of about 1.
        unit = 1.0 if self._settings()["C"] else float(rows.weights.mean())
        inputs = self._inputs(rows._replace(weights=rows.weights / unit))
        used = len(inputs.known)
        if used < len(rows.y) and self.train is None and not self.validation:
            message = (
                f"fitting to {used} of the {len(rows.y):,} rows; set train and validation to choose how many"
            )
            warnings.warn(message, stacklevel=3)
        outcome, self.usage_ = service.fit(inputs, self._account.id)
        self.notes_, self.validation_ = inputs.data.notes, outcome.trained.score.to_json()
        return replace(outcome.trained.model, weight_unit=unit)

    def _with_numbered_groups(self, X: ArrayLike) -> ArrayLike:
        """Ids may be texts, which scikit-learn's checks refuse."""
        group = self._settings()["group"]
        if isinstance(X, pd.DataFrame) and isinstance(group, str) and group in X.columns:
            return X.assign(**{group: pd.factorize(X[group], sort=True, use_na_sentinel=False)[0]})
        return X

    def _outputs(self, X: ArrayLike) -> np.ndarray:
        check_is_fitted(self)
        settings: dict[str, Any] = self._settings() | {"backend": backend_name(self.backend)}
        # A parameter that was never set leaves a loaded model its own value.
        given = {
            name: settings[name]
            for name in _MEASURING
            if name == "backend" or not settings[name] == OPTION_DEFAULTS[name] == self._adopted_with[name]
        }
        if (key := repr(given)) not in self._predictors:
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
        for note in familiarity_notes(model, familiarity, settings["allow_unfamiliar"]):
            tell(note)
        found, _ = measure(
            "prediction",
            lambda meter: predictor.on(meter.device, tell).predict(rows, meter),
            model.options,
            store=self._account.store(self.store),
            snapshot=model.snapshot,
            account=self._account.id,
        )
        return found.outputs

    def _adopt(self, model: Model) -> None:
        self._model, best = model, model.members[0]
        self._adopted_with = self._settings()
        # By their options, since a refit takes a while.
        self._predictors: dict[str, Predictor] = {}
        self.feature_map_, self.scaling_ = best.candidate.feature_map, best.candidate.scaling
        self.kernel_, self.C_ = best.candidate.kernel.to_json(), best.head.C / model.weight_unit
        self.trained_ = dict(best.candidate.trained)

    def _inputs(self, rows: Weighted) -> Inputs:
        spec = self._spec()
        check_spec(spec, 0)
        if isinstance(self.feature_map, str | Path | None):
            circuit = map_from_file(spec)
        elif not isinstance(self.feature_map, FeatureMap):
            circuit = from_qiskit(self.feature_map, spec.trainable or ())
        elif spec.trainable:
            raise InputError(
                "an earlier feature_map_ has its weights built in; give the circuit, or trainable=None"
            )
        else:
            circuit = self.feature_map
        snapshot = simulated_device(spec.backend)
        data = prepare_arrays(
            rows.X,
            rows.y,
            with_room(spec, snapshot),
            labelling=TASKS[spec.task].labelling,
            feature_count=circuit.columns if circuit else None,
            feature_names=getattr(self, "feature_names_in_", None),
            lines=rows.positions + 1,
        )
        weights = rows.weights_at(np.concatenate([data.train.lines, data.validation.lines]) - 1)
        if (weights != 1).any():
            data = replace(data, sample_weight=tuple(weights.tolist()))
        return Inputs.of(spec, data, circuit, snapshot)

    def _spec(self) -> RunSpec:
        values, seed = self._settings(), self.random_state
        if not isinstance(seed, Integral):
            seed = check_random_state(seed).randint(2**31 - 1)
        if values.setdefault("task", self._task_name) != self._task_name:
            raise InputError(f"{type(self).__name__} cannot do a {values['task']}")
        values |= {
            "seed": seed,
            "backend": backend_name(self.backend),
            "store": self._account.store(self.store),
        }
        if self.feature_map is not None:
            is_named = isinstance(self.feature_map, str | Path)
            values["feature_map"] = str(self.feature_map) if is_named else "circuit"
        return validated(RunSpec, {name: value for name, value in values.items() if value is not None})

    def _settings(self) -> dict[str, Any]:
        """The parameters as job-file keys, with `options` over those that are at their defaults."""
        values, options = {name: getattr(self, name) for name in OPTION_DEFAULTS}, self.options or {}
        for name in options:
            if name in ("seed", "store", "backend", "feature_map") or values.get(name) != OPTION_DEFAULTS.get(
                name
            ):
                raise InputError(f"{name!r} is set by a parameter of its own, not in options")
        return values | options
