"""The table of results, as CSV and as LaTeX."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from qkhw.data import write_csv
from qkhw.report.wording import METRIC_NAMES, Figures, capital, metric_text, whose_metrics
from qkhw.tasks import single_numbers

_TYPESET = ("auc", "precision", "recall", "f1", "rmse", "mae")
_IN_LATEX = {character: "\\" + character for character in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "²": r"\textsuperscript{2}",
    "±": r"$\pm$",
}


def latex_text(text: str) -> str:
    """On one line, with no character left that LaTeX would act on."""
    escaped = " ".join(text.split()).translate(str.maketrans(_IN_LATEX))
    return re.sub(r"-(?=-)", "-{}", escaped)  # or two hyphens would become a dash


def write_results(
    by_model: Mapping[str, Figures], headline: str, classes: Sequence[str], caption: str, stem: Path
) -> None:
    """The CSV has every metric that is one number. A model may have an `interval` or a `deviation`."""
    rows = {model: _flat(metrics) for model, metrics in by_model.items()}
    names = list(dict.fromkeys([headline, *(name for row in rows.values() for name in row)]))
    positive = {"positive_class": classes[1]} if len(classes) == 2 else {}
    with stem.with_suffix(".csv").open("w", encoding="utf-8", newline="") as stream:
        cells = ([model, *map(row.get, names), *positive.values()] for model, row in rows.items())
        write_csv(stream, ["model", *names, *positive], cells)
    if classes:
        caption += f" AUC, precision, recall and F1 are {whose_metrics(classes)}."
    stem.with_suffix(".tex").write_text(_latex(rows, headline, caption), "utf-8", errors="replace")


def _flat(metrics: Figures) -> dict[str, float]:
    limits = dict(zip(("interval_low", "interval_high"), metrics.get("interval", ()), strict=False))
    return single_numbers(metrics) | limits


def _latex(rows: Mapping[str, Mapping[str, float]], headline: str, caption: str) -> str:
    first = next(iter(rows.values()))
    names, has_interval = [name for name in _TYPESET if name in first], "interval_low" in first
    title = "Balanced accuracy" if headline == "balanced_accuracy" else METRIC_NAMES.get(headline, headline)
    lines = [
        ["Model", title, *["95% interval"] * has_interval, *(METRIC_NAMES.get(name, name) for name in names)]
    ]
    for model, row in rows.items():
        lead = f"{row[headline]:.3f}" + (f" ± {row['deviation']:.3f}" if "deviation" in row else "")
        interval = f"{row['interval_low']:.3f} to {row['interval_high']:.3f}" if "interval_low" in row else ""
        others = (metric_text(row, name) for name in names)
        lines.append([model, lead, *[interval] * has_interval, *others])
    heading, *body = (
        "    " + " & ".join(latex_text(capital(cell)) for cell in line) + r" \\" for line in lines
    )
    return "\n".join(
        [
            r"\begin{table}",
            r"  \centering\footnotesize\setlength{\tabcolsep}{4pt}",
            rf"  \caption{{{latex_text(caption)}}}",
            rf"  \begin{{tabular}}{{l{'c' * (len(lines[0]) - 1)}}}",
            *(r"    \hline", heading, r"    \hline", *body, r"    \hline"),
            r"  \end{tabular}",
            "\\end{table}\n",
        ]
    )
