"""The overlap of two rows' states: as a program for a device, and computed exactly."""

from functools import lru_cache

import numpy as np

from qkhw.devices import Device, Program, Section, Summary, route
from qkhw.kernels.fidelity.normal_form import normal_form, simplified_gates
from qkhw.maps import FeatureMap
from qkhw.simulate.statevector import squared_overlaps


@lru_cache(maxsize=256)
def overlap_program(feature_map: FeatureMap, device: Device) -> Program:
    """U(x), a barrier and its mirror image. Only qubits that matter are kept: maybe none."""
    circuit, shape, _ = route(feature_map, device, simplified_gates)
    forward = Section(circuit, is_open_ended=True)
    return Program((forward, forward._replace(is_inverted=True)), shape, Summary.LONE_ONES, "overlap")


def exact_gram(feature_map: FeatureMap, X: np.ndarray, Y: np.ndarray | None = None) -> np.ndarray:
    """K(x, y) for the rows of X against those of Y, or against themselves."""
    return squared_overlaps(normal_form(feature_map), X, Y)
