"""The works that a paragraph on methods cites, as a numbered list and as BibTeX."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple


class Work(NamedTuple):
    author: str  # as BibTeX writes them
    title: str
    journal: str
    year: int
    volume: str = ""
    pages: str = ""

    def text(self) -> str:
        authors = self.author.replace(" and others", " et al.")
        place = f"{self.journal} {self.volume}, {self.pages}" if self.volume else self.journal
        return f"{authors}, {self.title}, {place} ({self.year})."

    def bibtex(self, key: str) -> str:
        fields = self._replace(title=f"{{{self.title}}}")._asdict()  # the braces keep its capitals
        return (
            f"@article{{{key},\n"
            + "".join(f"  {name} = {{{value}}},\n" for name, value in fields.items() if value)
            + "}\n"
        )


WORKS = {
    "havlicek2019": Work(
        "V. Havlíček and others",
        "Supervised learning with quantum-enhanced feature spaces",
        "Nature",
        2019,
        "567",
        "209",
    ),
    "huang2021": Work(
        "H.-Y. Huang and others",
        "Power of data in quantum machine learning",
        "Nature Communications",
        2021,
        "12",
        "2631",
    ),
    "torabian2022": Work(
        "E. Torabian and R. V. Krems",
        "Compositional optimization of quantum circuits for quantum kernels of support vector machines",
        "arXiv:2203.13848",
        2022,
    ),
    "chen2022": Work(
        "B.-S. Chen and J.-L. Chern",
        "Generating quantum feature maps for SVM classifier",
        "arXiv:2207.11449",
        2022,
    ),
    "qiskit2024": Work(
        "A. Javadi-Abhari and others", "Quantum computing with Qiskit", "arXiv:2405.08810", 2024
    ),
    "mitiq2022": Work(
        "R. LaRose and others",
        "Mitiq: A software package for error mitigation on noisy quantum computers",
        "Quantum",
        2022,
        "6",
        "774",
    ),
    "sklearn2011": Work(
        "F. Pedregosa and others",
        "Scikit-learn: Machine learning in Python",
        "Journal of Machine Learning Research",
        2011,
        "12",
        "2825",
    ),
    "nadeau2003": Work(
        "C. Nadeau and Y. Bengio",
        "Inference for the generalization error",
        "Machine Learning",
        2003,
        "52",
        "239",
    ),
}
# No file's name can hold it, so users' text is never taken for a citation.
_MARK = "\0"


def cite(key: str) -> str:
    """A mark that `write_methods` turns into a number."""
    return f"{_MARK}{key}{_MARK}"


def write_methods(sentences: Iterable[str], notes: Sequence[str], folder: Path) -> None:
    """The `notes` on the data follow as they were printed, for the author to put into words."""
    paragraph, citation = " ".join(filter(None, sentences)), re.compile(f"{_MARK}(\\w+){_MARK}")
    keys = list(dict.fromkeys(citation.findall(paragraph)))
    paragraph = citation.sub(lambda found: f"[{keys.index(found[1]) + 1}]", paragraph)
    listed = "".join(f"[{number}] {WORKS[key].text()}\n" for number, key in enumerate(keys, 1))
    noted = "".join(
        ["\nAlso to state, from reading the table:\n" * bool(notes), *(f"- {note}\n" for note in notes)]
    )
    (folder / "methods.txt").write_text(f"{paragraph}\n\n{listed}{noted}", "utf-8", errors="replace")
    (folder / "references.bib").write_text("\n".join(WORKS[key].bibtex(key) for key in keys), "utf-8")
