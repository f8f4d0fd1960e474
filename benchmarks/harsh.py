"""`--noise harsh` beside the one experiment that it rests on, and what each setting is worth under it."""

import tempfile

import click
import numpy as np
import pandas as pd
from qiskit.circuit.library import zz_feature_map

from benchmarks.harness import folder_argument, print_rows, seeds_option
from qkhw import QuantumKernel

CIRCUIT, SHOTS = zz_feature_map(4, reps=2, entanglement="linear"), 1024
SETTINGS = {
    "The defaults": {},
    "`--no-twirling`": {"twirling": False},
    "`--twirling`": {"twirling": True},
    "`--decoupling`": {"decoupling": True},
    "`--mitigation none`": {"mitigation": "none"},
    "`--mitigation rescale`": {"mitigation": "rescale"},
    "`--mitigation readout`": {"mitigation": "readout"},
    "`--mitigation readout,zne`": {"mitigation": "readout,zne"},
    "`--mitigation readout,rescale,zne`": {"mitigation": "readout,rescale,zne"},
}


def compared(matrix, exact):
    pairs = np.triu_indices(len(exact), 1)
    signal, _ = np.polyfit(exact[pairs], matrix[pairs], 1)
    return {"signal": signal, "error": np.sqrt(np.mean((matrix - exact)[pairs] ** 2))}


def simulated(rows, exact, seeds, **options):
    def once(seed):
        with tempfile.TemporaryDirectory() as store:
            kernel = QuantumKernel(CIRCUIT, store=store, seed=seed, **{"noise": "harsh"} | options)
            return compared(kernel.estimate(rows).values, exact)

    return pd.DataFrame(map(once, range(seeds)))


def shown(found):
    return f"{found.error.mean():.4f} ± {found.error.sem():.4f}"


def beside_the_device(folder, rows, exact, seeds):
    for name, twirling in (("plain", False), ("twirled", None)):
        real = compared(np.loadtxt(folder / f"hardware/fez-zz4-{name}.csv", delimiter=",") / SHOTS, exact)
        yield {"Circuits": name, "On": "`ibm_fez`", "Signal kept": real["signal"], "Error": real["error"]}
        for noise, tiles in (("harsh", 1), ("harsh", None), ("calibrated", 1)):
            options = {"noise": noise, "tiles": tiles, "twirling": twirling, "mitigation": "none"}
            found, place = simulated(rows, exact, seeds, shots=SHOTS, **options), f"{noise}, {tiles or 'all'}"
            yield {"Circuits": name, "On": place, "Signal kept": found.signal.mean(), "Error": shown(found)}


def by_setting(rows, exact, seeds):
    """At equal shots in all, so extrapolation has half for each of its scales."""
    for name, options in SETTINGS.items():
        share = 2 if "zne" in name else 1
        yield {"Setting": name} | {
            method: shown(simulated(rows, exact, seeds, method=method, shots=shots // share, **options))
            for method, shots in (("overlap", SHOTS), ("states", SHOTS // 8))
        }


@click.command(help=__doc__)
@folder_argument
@seeds_option
def main(folder, seeds):
    rows = np.loadtxt(folder / "hardware/fez-zz4-rows.csv", delimiter=",")
    exact = QuantumKernel(CIRCUIT, "exact").evaluate(rows)
    print_rows(beside_the_device(folder, rows, exact, seeds))
    print_rows(by_setting(rows, exact, seeds))


if __name__ == "__main__":
    main()
