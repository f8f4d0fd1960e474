"""A plan, for people: the price of a run, and what other budgets and methods would buy."""

from typing import Any

from qkhw.report.tables import console, print_facts, print_table
from qkhw.report.wording import METRIC_NAMES, price_text
from qkhw.runs.ablation import closed_form_text


def print_plan(plan: dict[str, Any]) -> None:
    facts = {
        "backend": plan["backend"],
        "entries": f"{plan['entries']:,}, of which {plan['cached_entries']:,} are cached",
        "full price": price_text(plan["full_price"]),
        "by stage": plan["full_price"]["by_stage"],
        "left to buy": price_text(plan),
    }
    if "share_of_month" in plan:
        facts["left to buy"] += f", {plan['share_of_month']:.0%} of a free month"
    names = ("kernel", "method", "qubits", "shots", "tiles", "finalists", "test_rows")
    facts |= {name.replace("_", " "): plan[name] for name in names if plan.get(name)}
    if "expected_signal" in plan:
        facts["the kernel"] = closed_form_text(plan["closed_form"], plan["can_simulate"])
        facts["expected signal"] = f"{plan['expected_signal']:.1%}, estimated from the calibration"
    if plan.get("forecast_loss") is not None:
        facts["forecast loss"] = f"{100 * plan['forecast_loss']:.1f} points to noise"
    if plan.get("made_up_matrices"):
        facts["made up"] = (
            "this map cannot be simulated, so the plan went through its steps on made-up matrices; "
            "they tell the price, and nothing of accuracy"
        )
    if plan.get("objections"):
        facts["a run refuses"] = "\n".join(plan["objections"])
    if plan["budget"] or not plan["fits"]:
        verdict = "fits" if plan["fits"] else f"too small even for this, the least run; {plan['advice']}"
        facts["budget"] = f"{plan['budget'] or 'allowance'}: {verdict}"
    print_facts(facts)
    if plan.get("options"):
        console().print("\nWhat other budgets would buy, as forecast on the known rows", style="bold")
        print_table([_option_row(option, plan["metric"]) for option in plan["options"]])


def _option_row(option: dict[str, Any], metric: str) -> dict[str, Any]:
    return {
        "method": option["method"] or option["kernel"],
        "budget": f"{option['budget_seconds']:g}s" if option["budget_seconds"] else "-",
        "spends": f"{option['qpu_seconds']:,.0f} s",
        "of a month": f"{option['share_of_month']:.0%}",
        "test rows": f"{option['test_rows']:,}",
        "points lost": f"{100 * option['forecast_loss']:.1f}",
        METRIC_NAMES.get(metric, metric): f"{option['forecast_accuracy']:.3f}",
        "": "planned" * option["planned"],
    }
