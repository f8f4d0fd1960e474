"""Where the searches start among wide maps, and how each of them changes one."""

from dataclasses import replace
from math import sqrt

import numpy as np

from qkhw.search.ansatz import two_digits
from qkhw.search.problem import Problem
from qkhw.search.spread import LAYER_KINDS, MOST_LAYERS, PAIRINGS, Layer, Spread, most_copies
from qkhw.search.starts import scalings_of

# In radians for a standard deviation of a feature. The likeliest comes first.
_FREQUENCIES = (0.5, 1.0, 0.25)
# The same over all features together, which is what a kernel of whole states feels.
_JOINT_FREQUENCIES = (1.4, 2.5)
# Qubits for a feature, and the highest of their frequencies. The lowest is the first of those above.
_LADDERS = ((3, 4.0), (6, 16.0), (12, 48.0), (18, 128.0), (36, 256.0))
_PRICE_OF_A_LADDER = 17.0  # in BIC
# For a search that must entangle.
_FIRST_LAYERS = (Layer("product", 0, 1.0), Layer("difference", 0, 1.0))
_STRENGTHS = (0.25, 0.5, 1.0, 2.0)
_STRETCHES = (0.0, 0.4, 2.5, 6.0)
_STEPS = (0.5, 2.0)

# A chromosome: how the frequencies and copies differ from the start's, then layers, then stretches.
_GENE_BITS = 6
_SHAPE_GENES, _STRETCH_GENES = 2, 3
_SHIFTS = (1.0, 1.0, 1.0, 1.0, 0.7, 1.4, 0.4, 2.5)


def spread_starts(problem: Problem) -> list[Spread]:
    """One qubit for each feature over a range of frequencies, and ladders, which must win by a margin."""
    features, room = max(len(problem.varying), 1), most_copies(problem)
    joint = [each / sqrt(features) for each in _JOINT_FREQUENCIES]
    # An open kernel has its γ for what these frequencies do to the others.
    likeliest = _FREQUENCIES[:1] if problem.kernel.is_open else (_FREQUENCIES[0], joint[0])
    scalings, starts = scalings_of(problem), []
    for scaling, handicap in scalings:
        deviation = sqrt(scaling.apply(problem.X).var(axis=0).sum() / features) or 1.0
        is_usual = len(scalings) == 1 or scaling.name.endswith(problem.usual_scalings)
        frequencies = (*_FREQUENCIES, *joint) if is_usual else likeliest
        starts += [
            Spread(problem, scaling, each / deviation, each / deviation, handicap=handicap)
            for each in frequencies
        ]
        # Fast turns make one scaling as good as another, and a choice between the two would go by luck.
        ladders = (
            _LADDERS if scaling is scalings[0][0] else _LADDERS[:2] * (scaling.name in problem.usual_scalings)
        )
        for copies, highest in ladders if room > 1 else ():
            fewer = min(copies, room)
            ends = _FREQUENCIES[0] / deviation, highest ** (fewer / copies) / deviation
            starts.append(Spread(problem, scaling, *ends, fewer, handicap=handicap.plus(_PRICE_OF_A_LADDER)))
    if not problem.options.entangled:
        return starts
    return [replace(start, layers=(layer,)) for start in starts for layer in _FIRST_LAYERS]


def starts_to_weigh(problem: Problem, best: object) -> list[Spread]:
    """A slow turn and a middling ladder, and a long one if ladders lead. Weights may make any the best."""
    ladders = (_LADDERS[1], _LADDERS[3]) if isinstance(best, Spread) and best.copies > 1 else (_LADDERS[1],)
    starts, wanted = (
        spread_starts(problem),
        {1, *(min(copies, most_copies(problem)) for copies, _ in ladders)},
    )
    firsts: dict[tuple[str, int], Spread] = {}
    for start in starts:
        if start.copies in wanted and (
            start.scaling.name in problem.usual_scalings or problem.options.scaling != "auto"
        ):
            firsts.setdefault((start.scaling.name, start.copies), start)
    return list(firsts.values())


def spread_children(parent: Spread, count: int, rng: np.random.Generator) -> list[Spread]:
    """Up to `count` other maps one step away: other frequencies or copies, a layer or a stretch."""
    problem = parent.problem
    shifts = [(step, step, 1.0) for step in _STEPS] + [(1.0, 2.0, 2.0)]
    if parent.copies > 1:
        shifts += [(1.0, step, 1.0) for step in _STEPS] + [(1.0, 1.0, 0.5), (1.0, 1.0, 2.0)]
    children = [_shifted(parent, *shifts[at]) for at in rng.permutation(len(shifts))[: (count + 1) // 2]]
    while len(children) < count and problem.varying:
        if len(parent.layers) < MOST_LAYERS and rng.random() < 0.5:
            layer = Layer(
                str(rng.choice(LAYER_KINDS)), int(rng.integers(PAIRINGS)), float(rng.choice(_STRENGTHS))
            )
            children.append(replace(parent, layers=(*parent.layers, layer)))
        else:
            children.append(parent.stretched(int(rng.choice(problem.varying)), float(rng.choice(_STRETCHES))))
    return [child for child in children if child.candidate.key != parent.candidate.key]


def blank_chromosome() -> np.ndarray:
    """The one that decodes to the start itself."""
    return np.zeros(_GENE_BITS * (_SHAPE_GENES + MOST_LAYERS + 2 * _STRETCH_GENES), int)


def decode_spread(bits: np.ndarray, start: Spread) -> Spread:
    genes = (bits.reshape(-1, _GENE_BITS) @ 2 ** np.arange(_GENE_BITS)).tolist()
    (both, top), (copies, _) = (divmod(gene, len(_SHIFTS)) for gene in genes[:_SHAPE_GENES])
    spread = _shifted(start, _SHIFTS[both], _SHIFTS[both] * _SHIFTS[top], _SHIFTS[copies])
    for gene in genes[_SHAPE_GENES : _SHAPE_GENES + MOST_LAYERS]:
        if (kind := gene & 3) and len(spread.layers) < MOST_LAYERS:
            layer = Layer(LAYER_KINDS[kind - 1], (gene >> 2 & 3) % PAIRINGS, _STRENGTHS[gene >> 4])
            spread = replace(spread, layers=(*spread.layers, layer))
    # Two genes each: one bit turns it on, two choose the factor and the rest the feature.
    stretches, features = genes[_SHAPE_GENES + MOST_LAYERS :], start.problem.varying
    for first, second in zip(stretches[::2], stretches[1::2], strict=True):
        if first & 1 and features:
            feature = features[(first >> 3 << _GENE_BITS | second) % len(features)]
            spread = spread.stretched(feature, _STRETCHES[first >> 1 & 3])
    return spread


def _shifted(spread: Spread, lowest: float, highest: float, copies: float) -> Spread:
    """With these three numbers multiplied. One qubit for a feature has one frequency."""
    count = min(max(round(spread.copies * copies), 1), most_copies(spread.problem))
    ends = [two_digits(spread.lowest * lowest), two_digits(spread.highest * highest)]
    if lowest == 1 and (highest == 1 or count == 1) and count == spread.copies:
        return spread
    return replace(spread, lowest=ends[0], highest=ends[count > 1], copies=count, fitted=1 + (count > 1))
