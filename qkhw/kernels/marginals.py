"""From the counts of single qubits to their ⟨Z⟩, for the kernels that read each qubit by itself."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from qkhw.devices import NARROW, Device, Program, typical_tile
from qkhw.devices.cost import kept_by_gates, kept_by_readout
from qkhw.kernels.confusion import inverse_confusions
from qkhw.kernels.mitigation import (
    Estimate,
    Mitigation,
    extrapolated,
    frequencies,
    pooled,
    readout_flips,
)
from qkhw.maps import FeatureMap
from qkhw.maps.layering import layered
from qkhw.scheduler import Coverage, Sample


def mitigated_z(by_scale: Sequence[Coverage], mitigation: Mitigation) -> Estimate:
    """As (entries, positions)."""
    estimates = [
        pooled(
            each.samples,
            [_corrected(sample, mitigation.readout) for sample in each.samples],
            len(each.missing),
        )
        for each in by_scale
    ]
    return extrapolated(estimates, mitigation.folds, mitigation.fit)


def raw_z(coverage: Coverage) -> np.ndarray:
    samples = coverage.samples
    return 1 - 2 * frequencies(samples, [sample.counts for sample in samples], len(coverage.missing))


def shrinkage(program: Program, device: Device) -> tuple[float, float]:
    """What gates and readout each leave of a ⟨Z⟩, for the mean qubit of a middling tile."""
    if not program.width:
        return 1.0, 1.0
    native = program.on(device, typical_tile(device, program.shape))
    return float(kept_by_gates(native).mean()), float(kept_by_readout(native).mean())


def with_small_cones(feature_map: FeatureMap) -> FeatureMap:
    """Run one after another, commuting gates would carry an error all along a wide chain."""
    return (
        feature_map
        if feature_map.qubits <= NARROW
        else replace(feature_map, gates=layered(feature_map.gates))
    )


def unentangled(feature_map: FeatureMap) -> FeatureMap:
    """It can stand in for a map that cannot be simulated, where any plausible values give the same price."""
    return replace(feature_map, gates=tuple(gate for gate in feature_map.gates if len(gate.qubits) == 1))


def _corrected(sample: Sample, for_readout: bool) -> Estimate:
    """Each sample by the calibration rows of its own job and tiles."""
    shots = sample.result.shots
    ones = sample.counts / shots
    # Half a shot either way, so that a qubit which always read the same is not taken as certain.
    smoothed = (sample.counts + 0.5) / (shots + 1)
    variances = smoothed * (1 - smoothed) / shots
    if for_readout:
        up, down = readout_flips(sample)
        to_one = inverse_confusions(up.values, down.values)[:, :, 1]
        gain = (to_one[..., 1] - to_one[..., 0])[sample.tiles]
        ones = to_one[sample.tiles, :, 0] + gain * ones
        variances += (1 - ones) ** 2 * up.variances[sample.tiles] + ones**2 * down.variances[sample.tiles]
        variances *= gain**2
    return Estimate(1 - 2 * ones, 4 * variances)
