"""Everything that a run reads from files, gathered once so that it can wait in the store."""

import json
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from qkhw import limits
from qkhw.backends import BackendDescription, describe_backend, simulated_device
from qkhw.data import Prepared, prepare, with_own_test
from qkhw.devices import Device
from qkhw.errors import InputError
from qkhw.kernels import Kernel, kernels_of
from qkhw.maps import FeatureMap, z_map, zz_map
from qkhw.maps.files import read_circuit
from qkhw.maps.parameters import features_and_weights
from qkhw.options import RunSpec
from qkhw.options.measuring import with_former_mitigation
from qkhw.runs.executor import check_matrix
from qkhw.runs.problems import problem_of, with_room
from qkhw.runs.sources import SourceFile, changes, source_files
from qkhw.search import Problem, covariant_map
from qkhw.store import RunRecord, Store
from qkhw.tasks import TASKS, KnownRows, Task, Training

STANDARD_MAPS = ("zz", "z", "covariant")
MOST_TEST_ROWS_ON_DEVICE = 2000
_MOST_ROWS_EXPLORED = 1200


@dataclass(frozen=True)
class Inputs:
    spec: RunSpec
    data: Prepared
    feature_map: FeatureMap | None = None  # to be trained as it is
    snapshot: Device | None = None  # of a simulated device
    files: dict[str, SourceFile] = field(default_factory=dict)

    @staticmethod
    def read(spec: RunSpec) -> "Inputs":
        """Raises InputError for options that do not go together, a file that cannot be used, or a limit."""
        check_spec(spec, (spec.train or 0) + (spec.validation or 0))
        spec = with_own_test(spec)
        snapshot, circuit = simulated_device(spec.backend), map_from_file(spec)
        data = prepare(
            with_room(spec, snapshot),
            labelling=TASKS[spec.task].labelling,
            max_test_rows=None if describe_backend(spec.backend).exact else MOST_TEST_ROWS_ON_DEVICE,
            feature_count=circuit.columns if circuit else None,
        )
        files = source_files(spec)
        data = replace(data, notes=(*data.notes, *changes(spec, files)))
        return replace(Inputs.of(spec, data, circuit, snapshot), files=files)

    @staticmethod
    def of(spec: RunSpec, data: Prepared, circuit: FeatureMap | None, snapshot: Device | None) -> "Inputs":
        """For a new run. Raises InputError past a limit."""
        check_spec(spec, len(data.train) + len(data.validation))
        if feature_map := circuit or standard_map(spec, len(data.features)):
            for kernel in kernels_of(spec):
                kernel.check(feature_map)
        return Inputs(spec, data, feature_map, snapshot)

    @property
    def paths(self) -> list[Path]:
        return [Path(file.path) for file in self.files.values()]

    @property
    def backend(self) -> BackendDescription:
        return describe_backend(self.spec.backend)

    @cached_property
    def kernels(self) -> tuple[Kernel, ...]:
        return kernels_of(self.spec)

    @cached_property
    def task(self) -> Task:
        return TASKS[self.spec.task].of(self.data)

    @cached_property
    def known(self) -> KnownRows:
        parts = self.data.train, self.data.validation
        X, y, groups = (
            np.concatenate([getattr(part, name) for part in parts]) for name in ("X", "y", "groups")
        )
        weights = np.array(self.data.sample_weight) if self.data.sample_weight else None
        return KnownRows(X, y, len(self.data.train), self.spec.seed, groups, weights)

    @cached_property
    def explored(self) -> KnownRows:
        """The rows that candidates are scored on: a sample, if they are many. Finalists get them all."""
        is_whole = (
            len(self.known) <= _MOST_ROWS_EXPLORED or self.spec.scoring == "holdout" or self.measures_search
        )
        return self.known if is_whole else self.known.among(self.known.sample(_MOST_ROWS_EXPLORED))

    @property
    def measures_search(self) -> bool:
        """Whether every candidate of a search is measured, and not only its finalists."""
        return self.spec.measure == "all" and not self.backend.exact and self.feature_map is None

    def problem(self, kernel: Kernel, device: Device | None) -> Problem:
        problem = problem_of(self.spec, kernel, self.explored, self.data.qubits, self.task.headline, device)
        return replace(problem, has_components=bool(self.data.preprocessor.reduction.components))

    def tested_on(self, most: int | None) -> "Inputs":
        """With a stratified sample of about so many test rows, if they are more."""
        data, test = self.data, self.data.test
        if most is None or len(test) <= most:
            return self
        at = np.flatnonzero(
            self.task.sample(Training(test.X, test.y, test.groups, seed=self.spec.seed), most)
        )
        note = f"Testing on a stratified sample of {len(at):,} of the {len(test):,} test rows."
        return replace(self, data=replace(data, test=test.take(at), notes=(*data.notes, note)))

    def to_artifacts(self) -> dict[str, bytes]:
        files = {"feature_map": self.feature_map, "snapshot": self.snapshot}
        return {"data": self.data.to_bytes()} | {
            k: json.dumps(v.to_json()).encode() for k, v in files.items() if v
        }

    @staticmethod
    def load(store: Store, run: RunRecord) -> "Inputs":
        data, feature_map, snapshot, files = (
            store.runs.load(run.id, name) for name in ("data", "feature_map", "snapshot", "files")
        )
        if data is None:
            raise InputError(
                f"{run.id} is a {run.kind}, not a run with data of its own; repeat its command instead"
            )
        options = (
            run.spec if "noise" in run.spec else with_former_mitigation(run.spec, run.spec.get("kernel"))
        )
        return Inputs(
            # A run from before there were groups ignored ids, and so must the job file that repeats it.
            # One from before the squared losses may have bought the columns that its own SVM wants.
            RunSpec.model_validate({"group": "none", "svm": "hinge", **options}),
            Prepared.from_bytes(data),
            FeatureMap.from_json(json.loads(feature_map)) if feature_map else None,
            Device.from_json(json.loads(snapshot)) if snapshot else None,
            {key: SourceFile(*file) for key, file in json.loads(files or b"{}").items()},
        )


def check_spec(spec: RunSpec, known_rows: int) -> None:
    """Raises InputError if the options do not go together, or pass a limit with so many known rows."""
    spec.check_limits()
    for kernel in kernels_of(spec):
        kernel.mitigation(spec)
    TASKS[spec.task].check(spec)
    buys_pairs = (
        any(each.measures_pairs for each in kernels_of(spec)) and not describe_backend(spec.backend).exact
    )
    limit = limits.KNOWN_ROWS_ON_DEVICE if buys_pairs else limits.KNOWN_ROWS
    limit.check(known_rows, f"A run on {known_rows:,} rows")
    check_matrix(spec, buys_pairs * known_rows * (known_rows - 1) // 2)


def map_from_file(spec: RunSpec) -> FeatureMap | None:
    """None if the map is a standard one or is to be searched for."""
    if not spec.feature_map or spec.feature_map in STANDARD_MAPS:
        return None
    if not Path(spec.feature_map).is_file():
        raise InputError(
            f"feature map {spec.feature_map!r} is neither a file nor one of {', '.join(STANDARD_MAPS)}"
        )
    return read_circuit(Path(spec.feature_map), spec.trainable or ())


def standard_map(spec: RunSpec, features: int) -> FeatureMap | None:
    """The named map for a run without a search; ZZ if none is named."""
    if spec.search != "none":
        return None
    limits.QUBITS.check(features // (2 if spec.feature_map == "covariant" else 1), "The feature map")
    if spec.feature_map == "covariant":
        if features % 2:
            raise InputError(f"the covariant map takes two features a qubit, and the data has {features}")
        _, weights = features_and_weights(["x", "θ"], spec.trainable or ())
        if weights == ["x"]:
            raise InputError("only θ of the covariant map can be trained")
        return covariant_map(features // 2, is_free=bool(weights))
    feature_map = z_map(features) if spec.feature_map == "z" else zz_map(features)
    limits.GATES.check(len(feature_map.gates), f"The map for {features} features")
    return feature_map
