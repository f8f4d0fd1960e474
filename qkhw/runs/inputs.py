"""Everything that a run reads from files, gathered once so that it can wait in the store."""

import json
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from qkhw import limits
from qkhw.data import Prepared, prepare
from qkhw.devices import Device
from qkhw.errors import InputError
from qkhw.maps import FeatureMap, z_map, zz_map
from qkhw.maps.files import read_circuit
from qkhw.runs.instrument import simulated_device
from qkhw.runs.sources import SourceFile, changes, source_files
from qkhw.runs.spec import RunSpec
from qkhw.search import Problem, covariant_map
from qkhw.store import RunRecord, Store

STANDARD_MAPS = ("zz", "z", "covariant")
MOST_TEST_ROWS_ON_DEVICE = 2000


@dataclass(frozen=True)
class Inputs:
    spec: RunSpec
    data: Prepared
    feature_map: FeatureMap | None = None  # to be trained as it is
    snapshot: Device | None = None  # of a simulated device
    files: dict[str, SourceFile] = field(default_factory=dict)

    @staticmethod
    def read(spec: RunSpec) -> "Inputs":
        spec.check_limits()
        spec.check_known_rows((spec.train or 0) + (spec.validation or 0))
        snapshot, circuit = simulated_device(spec), map_from_file(spec)
        data = prepare(
            spec,
            max_test_rows=None if spec.backend == "exact" else MOST_TEST_ROWS_ON_DEVICE,
            feature_count=circuit.features if circuit else None,
        )
        files = source_files(spec)
        data = replace(data, notes=(*data.notes, *changes(spec, files)))
        return replace(Inputs.of(spec, data, circuit, snapshot), files=files)

    @staticmethod
    def of(spec: RunSpec, data: Prepared, circuit: FeatureMap | None, snapshot: Device | None) -> "Inputs":
        """For a new run. Raises InputError past a limit."""
        spec.check_known_rows(len(data.train) + len(data.validation))
        return Inputs(spec, data, circuit or standard_map(spec, len(data.features)), snapshot)

    @property
    def paths(self) -> list[Path]:
        return [Path(file.path) for file in self.files.values()]

    @cached_property
    def problem(self) -> Problem:
        train, validation, on_device = self.data.train, self.data.validation, self.spec.backend != "exact"
        X, y = np.vstack([train.X, validation.X]), np.concatenate([train.y, validation.y])
        frugal = on_device and self.spec.measure == "all"
        groups = np.concatenate([train.groups, validation.groups])
        return Problem(
            X, y, len(train), self.data.qubits, self.spec, self.spec.seed, on_device, frugal, groups
        )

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
        return Inputs(
            RunSpec.model_validate(run.spec),
            Prepared.from_bytes(data),
            FeatureMap.from_json(json.loads(feature_map)) if feature_map else None,
            Device.from_json(json.loads(snapshot)) if snapshot else None,
            {key: SourceFile(*file) for key, file in json.loads(files or b"{}").items()},
        )


def map_from_file(spec: RunSpec) -> FeatureMap | None:
    """None if the map is a standard one or is to be searched for."""
    if not spec.feature_map or spec.feature_map in STANDARD_MAPS:
        return None
    if not Path(spec.feature_map).is_file():
        raise InputError(
            f"feature map {spec.feature_map!r} is neither a file nor one of {', '.join(STANDARD_MAPS)}"
        )
    return read_circuit(Path(spec.feature_map))


def standard_map(spec: RunSpec, features: int) -> FeatureMap | None:
    """The named map for a run without a search; ZZ if none is named."""
    if spec.search != "none":
        return None
    limits.QUBITS.check(features // (2 if spec.feature_map == "covariant" else 1), "The feature map")
    if spec.feature_map == "covariant":
        if features % 2:
            raise InputError(f"the covariant map takes two features a qubit, and the data has {features}")
        return covariant_map(features // 2)
    feature_map = z_map(features) if spec.feature_map == "z" else zz_map(features)
    limits.GATES.check(len(feature_map.gates), f"The map for {features} features")
    return feature_map
