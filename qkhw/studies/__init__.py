"""Sweeps of shots, noise, mitigation or devices, with repeats, on simulated devices."""
