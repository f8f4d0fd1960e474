"""Qiskit backends that are handed over as objects: Aer with any noise model, and other vendors' devices."""
