"""What a user can set about the searches. The papers' presets are values of these options."""

from typing import Literal, Self

from pydantic import Field, field_validator, model_validator

from qkhw.options.declaration import Options, option

SCALINGS = ("none", "standard", "robust", "rank", "unit", "symmetric", "pi", "two_pi")
Baseline = Literal["rbf", "laplace", "linear", "cubic", "sigmoid"]


class BicOptions(Options):
    """The compositional search: keep K circuits, tune the angles of M of them, repeat up to L times."""

    # "gates" changes one rotation of the best standard map at a time; "layers" is the published step.
    steps: Literal["gates", "layers"] = "gates"
    K: int = Field(default=3, ge=1)
    M: int = Field(default=0, ge=0)
    L: int = Field(default=8, ge=1)
    # The paper's "M = 0(1)": tune each depth's best circuit, but grow the untuned one.
    tune_winner: bool = False
    # As published it is false, and circuits that tie with their parent fill the beam.
    distinct: bool = True
    select: Literal["bic", "accuracy", "f1"] = "bic"

    @model_validator(mode="after")
    def _tunes_only_what_it_keeps(self) -> Self:
        if self.M > self.K:
            raise ValueError(f"M = {self.M} circuits cannot be tuned when only K = {self.K} are kept")
        return self


class GaOptions(Options):
    """The genetic search. Where a setting is None it follows from the data and `effort`."""

    # "penalty" is cost + w / accuracy²; "pareto" ranks by dominance in accuracy and cost.
    fitness: Literal["bic", "penalty", "pareto"] = "bic"
    w: float = Field(default=20.0, gt=0)
    start: Literal["standard", "random"] = "standard"
    genes: int | None = Field(default=None, ge=1)
    population: int = Field(default=12, ge=3)
    parents: int = Field(default=4, ge=2)
    flips: int = Field(default=3, ge=0)
    generations: int | None = Field(default=None, ge=1)
    patience: int = Field(default=20, ge=1)
    # Breed again when a child's kernel is a known one. As published it is false.
    distinct: bool = True
    prune: bool = True

    @model_validator(mode="after")
    def _leaves_room_for_children(self) -> Self:
        if self.parents >= self.population:
            raise ValueError(f"a population of {self.population} needs fewer than {self.parents} parents")
        return self


class SearchOptions(Options):
    """Which searches run, for how long, and how their winner is trained."""

    search: Literal["bic", "ga", "both", "none"] = option("both", "Compositional by BIC, or genetic.")
    scaling: str = option("auto", f"{', '.join(SCALINGS)}, or auto to search.", "NAME")
    C: float | None = Field(default=None, gt=0)
    # "loo" predicts every row from all the others; "holdout" is the papers' SVM on the validation rows.
    scoring: Literal["loo", "holdout"] = "loo"
    effort: float = option(1.0, "Multiplies the number of candidates tried.", gt=0)
    entangled: bool = option(False, "Return only maps whose entanglement changes the kernel.")
    # By scikit-optimize, on the training rows. New angles are kept if the validation rows bear them out.
    tune_finalists: bool = True
    refit: bool = True
    # A classifier's loss. "hinge" is the usual SVM, which is also used with a given C or with "holdout".
    svm: Literal["squared", "hinge"] = "squared"
    ensemble: int = option(1, "Weigh the N best maps by BIC.", "N", ge=1)
    # Classical kernels to compare with, beside the task's own baselines.
    baselines: tuple[Baseline, ...] = ("rbf",)
    bic: BicOptions = BicOptions()
    ga: GaOptions = GaOptions()

    @property
    def has_plain_head(self) -> bool:
        """Whether the final model is the textbook's."""
        return self.svm == "hinge" or self.scoring == "holdout"

    @property
    def is_published(self) -> bool:
        """Whether a search takes its paper's own steps, which are made for a few qubits."""
        return self.bic.steps == "layers" or self.ga.start == "random" or self.ga.genes is not None

    @field_validator("scaling")
    @classmethod
    def _known_scaling(cls, name: str) -> str:
        if name != "auto" and name not in SCALINGS:
            raise ValueError(f"unknown scaling {name!r}; choose auto or one of {', '.join(SCALINGS)}")
        return name
