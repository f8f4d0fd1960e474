"""The whole perovskite experiment under a budget beside the same run on `exact`, and its plan. Simulated."""

import tempfile

import click
import pandas as pd

from benchmarks.harness import folder_argument, print_rows, seeds_option
from qkhw.runs import load_spec, service
from qkhw.runs.inputs import Inputs
from qkhw.store import Store


def planned_and_run(folder, seed, **options):
    with tempfile.TemporaryDirectory() as scratch:
        spec = load_spec(folder / "perovskites.csv", seed=seed, store=scratch, **options)
        with Store(scratch) as store:
            plan = service.plan(store, Inputs.read(spec)) if spec.cap else None
        result = service.run(spec)
    usage = result["usage"]
    if plan:
        assert plan["fits"] and usage["qpu_seconds"] <= spec.cap.cap
    return usage | {
        "accuracy": result["test"]["balanced_accuracy"],
        "rbf": result["baselines"]["rbf"]["balanced_accuracy"],
        "plan_error": plan["qpu_seconds"] / usage["qpu_seconds"] - 1 if plan else 0.0,
    }


def rows(folder, seeds, backends, budgets):
    def runs(**options):
        return pd.DataFrame(planned_and_run(folder, seed, **options) for seed in range(seeds))

    exact = runs(backend="exact")
    for backend in backends:
        for budget in budgets:
            measured = runs(backend=backend, budget=budget)
            gap = 100 * (measured.accuracy - exact.accuracy)
            yield {
                "Device": backend,
                "Budget": budget,
                "Spent, s": measured.qpu_seconds.mean(),
                "Most jobs": measured.jobs.max(),
                "Balanced": measured.accuracy.mean(),
                "On `exact`": exact.accuracy.mean(),
                "Gap, points": f"{gap.mean():+.1f} ± {gap.sem():.1f}",
                "RBF": measured.rbf.mean(),
                "Plan's mean error": f"{measured.plan_error.abs().mean():.0%}",
                "Its range": f"{measured.plan_error.min():+.0%} to {measured.plan_error.max():+.0%}",
            }


@click.command(help=__doc__)
@folder_argument
@seeds_option
@click.option("--backend", "backends", multiple=True, default=["fake_fez"])
@click.option("--budget", "budgets", multiple=True, default=["300s", "200s", "150s", "120s", "60s"])
def main(folder, seeds, backends, budgets):
    print_rows(rows(folder, seeds, backends, budgets))


if __name__ == "__main__":
    main()
