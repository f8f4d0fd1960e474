"""Maps whose features are the angles of another map's gates."""

from itertools import count

from qkhw.maps.angle import Angle
from qkhw.maps.feature_map import FeatureMap
from qkhw.maps.gate import Gate


def of_slots(feature_map: FeatureMap) -> FeatureMap:
    """The same gates, where the n-th angle that depends on the data is feature n."""
    slots = count()
    gates = _numbered(feature_map, slots)
    return FeatureMap(feature_map.qubits, next(slots), tuple(gates))


def there_and_back(feature_map: FeatureMap) -> FeatureMap:
    """U†(x′)·U(x) as one map, whose features are the angles of x and then those of x′."""
    slots = count()
    there, again = _numbered(feature_map, slots), _numbered(feature_map, slots)
    back = [gate if gate.angle is None else gate._replace(angle=-gate.angle) for gate in reversed(again)]
    return FeatureMap(feature_map.qubits, next(slots), (*there, *back))


def _numbered(feature_map: FeatureMap, slots: "count[int]") -> list[Gate]:
    return [
        gate._replace(angle=Angle.feature(next(slots))) if gate.depends_on_data else gate
        for gate in feature_map.gates
    ]
