"""The Python classes: `QuantumKernel` and the scikit-learn estimators."""
