"""Every option, declared once. Job-file keys, flags and estimator parameters follow from these models.

Nothing here imports a numerical library, so that a command's help stays quick.
"""

from qkhw.options.data import DEFAULT_QUBITS, DataOptions, FileOptions
from qkhw.options.declaration import Flag, flag_of, validated
from qkhw.options.measuring import MITIGATIONS, KernelOptions, MeasureOptions, parse_mitigations
from qkhw.options.run import RunSpec
from qkhw.options.search import SCALINGS, BicOptions, GaOptions, SearchOptions

__all__ = [
    "DEFAULT_QUBITS",
    "MITIGATIONS",
    "SCALINGS",
    "BicOptions",
    "DataOptions",
    "FileOptions",
    "Flag",
    "GaOptions",
    "KernelOptions",
    "MeasureOptions",
    "RunSpec",
    "SearchOptions",
    "flag_of",
    "parse_mitigations",
    "validated",
]
