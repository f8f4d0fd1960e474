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
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags, check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from qkhw.backends import describe_backend, simulated_device
from qkhw.data import Familiarity, prepare_arrays
from qkhw.errors import InputError
from qkhw.estimator.parameters import OPTION_DEFAULTS, SIGNATURE
from qkhw.maps import FeatureMap
from qkhw.maps.qiskit_io import from_qiskit
from qkhw.options import MeasureOptions, RunSpec, validated
from qkhw.report.outputs import Outputs
from qkhw.runs import service
from qkhw.runs.inputs import Inputs, check_spec, map_from_file
from qkhw.runs.measuring import measure
from qkhw.runs.model import MODEL_SIGNATURE, Model
from qkhw.runs.prediction import familiarity_notes
from qkhw.runs.problems import with_room
from qkhw.runs.refitting import Predictor
from qkhw.store import Store, Usage, store_folder
from qkhw.tasks.classification import Classification

# These are read again at every prediction, so `set_params` can move a fitted model or raise its budget.
_MEASURING = tuple(name for name in MeasureOptions.model_fields if name in OPTION_DEFAULTS)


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

    Every option of `qkhw run` that is not about a table file is a parameter, with the same default. The
    exceptions are listed here, and docs/python.md has the rest.

    Args:
        search: By default "both", or "none" if `feature_map` is given.
        backend: By default "exact".
        feature_map: A name, a file, a Qiskit circuit or an earlier `feature_map_`.
        budget: Caps all fits and predictions of this object and its clones together. Without one, nothing
            is sent to a real device.
        options: Job-file keys, for the tables of the searches: `{"ga": {"population": 20}}`.
        random_state: The seed.

    Attributes:
        classes_: The labels, of shape (classes,).
        feature_map_: The winning circuit.
        scaling_: What is applied to its inputs.
        kernel_: The kernel's name and settings.
        C_: The SVM's C.
        validation_: The winner's score.
        usage_: What the fit bought.
        notes_: What was done to the rows and columns.
    """

    def __init__(self, *arguments: Any, **parameters: Any) -> None:
        given = SIGNATURE.bind(self, *arguments, **parameters)
        given.apply_defaults()
        for name, value in list(given.arguments.items())[1:]:
            setattr(self, name, value)
        # Now and not at first use, or each forked worker would open its own and get the whole budget.
        self._account = _Account(uuid.uuid4().hex, Path.cwd(), store_folder(None))

    __init__.__signature__ = SIGNATURE  # type: ignore[attr-defined]  # scikit-learn reads the parameters from it

    def __sklearn_clone__(self) -> Self:
        clone = super().__sklearn_clone__()
        clone._account = self._account
        return clone

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        # A row's shot noise depends on the rows that share its job.
        tags.non_deterministic = not describe_backend(str(self.backend)).exact
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_model")

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Search and train, on up to 100 training and 100 validation rows unless told otherwise.

        Args:
            X: Finite numbers of shape (rows, features). It warns if rows are left out.
            y: Labels of shape (rows,).

        Raises:
            InputError: For a parameter or data that cannot be used.
            Paused: If the budget is missing or too small. Nothing is lost; fit again to go on.
        """
        rows, labels = validate_data(self, self._with_numbered_groups(X), y, dtype=np.float64)
        check_classification_targets(labels)
        classes, codes = np.unique(labels, return_inverse=True)
        if len(classes) < 2:
            raise InputError("y has only one class, and a classifier needs two or more")
        inputs = self._inputs(rows, codes)
        used = len(inputs.known)
        if used < len(rows) and self.train is None and self.validation is None:
            message = (
                f"fitting to {used} of the {len(rows):,} rows; set train and validation to choose how many"
            )
            warnings.warn(message, stacklevel=2)
        outcome, usage = service.fit(inputs, self._account.id)
        self._adopt(replace(outcome.trained.model, task=Classification.of(inputs.data).with_labels(classes)))
        self.classes_, self.usage_, self.notes_ = classes, usage, inputs.data.notes
        self.validation_ = outcome.trained.score.to_json()
        return self

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """Rows × `classes_`, for classes as common as in the `y` of `fit`."""
        outputs = self._outputs(X)
        return self._task.probabilities(outputs)

    def predict(self, X: ArrayLike) -> np.ndarray:
        """The classes that favour balanced accuracy, which for a rare class need not be the most probable."""
        best = self._outputs(X).argmax(axis=1)
        return self.classes_[best]

    def decision_function(self, X: ArrayLike) -> np.ndarray:
        """For two equally common classes the log odds of the second; for more, each one's log probability."""
        logarithms = np.log(self._outputs(X).clip(np.finfo(float).tiny))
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
        if not isinstance(model.task, Classification):
            raise InputError(
                f"{path} holds a {model.task.name}, and no classifier; use `qkhw predict` for it"
            )
        saved = model.options.model_dump(include={"backend", "engine", "shots", "mitigation"})
        # Weights belong to one circuit's qubits, and so not to whatever a new fit finds.
        kernel = model.members[0].candidate.kernel.to_json() | {"weights": None}
        estimator = cls(**saved, **kernel, random_state=model.options.seed)
        estimator._adopt(model)
        estimator.set_params(**parameters)
        estimator.classes_, estimator.usage_, estimator.notes_ = model.task.labels, Usage(), ()
        estimator.n_features_in_ = len(model.preprocessor.columns)
        if model.preprocessor.has_header:
            estimator.feature_names_in_ = np.array(model.preprocessor.columns, dtype=object)
        return estimator

    def _with_numbered_groups(self, X: ArrayLike) -> ArrayLike:
        """Ids may be texts, which scikit-learn's checks refuse."""
        group = self._settings()["group"]
        if isinstance(X, pd.DataFrame) and isinstance(group, str) and group in X.columns:
            return X.assign(**{group: pd.factorize(X[group], sort=True, use_na_sentinel=False)[0]})
        return X

    def _outputs(self, X: ArrayLike) -> np.ndarray:
        check_is_fitted(self)
        settings = self._settings()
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
        assert isinstance(model.task, Classification)
        self._model, self._task, best = model, model.task, model.members[0]
        self._adopted_with = self._settings()
        # By their options, since a refit takes a while.
        self._predictors: dict[str, Predictor] = {}
        self.feature_map_, self.scaling_ = best.candidate.feature_map, best.candidate.scaling
        self.kernel_, self.C_ = best.candidate.kernel.to_json(), best.head.C

    def _inputs(self, X: np.ndarray, y: np.ndarray) -> Inputs:
        spec = self._spec()
        check_spec(spec, 0)
        if isinstance(self.feature_map, str | Path | None):
            circuit = map_from_file(spec)
        else:
            given = self.feature_map
            circuit = given if isinstance(given, FeatureMap) else from_qiskit(given)
        snapshot = simulated_device(spec.backend)
        data = prepare_arrays(
            X,
            y,
            with_room(spec, snapshot),
            feature_count=circuit.features if circuit else None,
            feature_names=getattr(self, "feature_names_in_", None),
        )
        return Inputs.of(spec, data, circuit, snapshot)

    def _spec(self) -> RunSpec:
        values, seed = self._settings(), self.random_state
        if not isinstance(seed, Integral):
            seed = check_random_state(seed).randint(2**31 - 1)
        values |= {"seed": seed, "store": self._account.store(self.store)}
        if self.feature_map is not None:
            is_named = isinstance(self.feature_map, str | Path)
            values["feature_map"] = str(self.feature_map) if is_named else "circuit"
        spec = validated(RunSpec, {name: value for name, value in values.items() if value is not None})
        if spec.task != Classification.name:
            raise InputError(f"a classifier cannot do a {spec.task}")
        return spec

    def _settings(self) -> dict[str, Any]:
        """The parameters as job-file keys, with `options` over those that are at their defaults."""
        values, options = {name: getattr(self, name) for name in OPTION_DEFAULTS}, self.options or {}
        for name in options:
            if name in ("seed", "store", "backend", "feature_map") or values.get(name) != OPTION_DEFAULTS.get(
                name
            ):
                raise InputError(f"{name!r} is set by a parameter of its own, not in options")
        values |= options
        return values | {"backend": str(values["backend"])}
