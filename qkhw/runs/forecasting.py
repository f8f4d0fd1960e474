"""What noise is forecast to cost a candidate in accuracy, at any number of shots."""

from dataclasses import replace
from math import log

import numpy as np

from qkhw.runs.scoring import Scorer
from qkhw.search import Candidate
from qkhw.tasks import Validation

# Between and beyond these shots, the loss follows a power.
_TRIED = (8, 32, 128, 512, 2048)
_ROWS_DRAWN, _MOST_DRAWS = 800, 16
_BEYOND_THE_TRIED = -0.7
# What a few hundred rows cannot show. It is added at the usual shots, and falls as they rise.
_UNSEEN_LOSS, _MOST_UNSEEN = 0.0005, 16


class LossForecast:
    """Known rows are predicted from all the others, on the exact matrix and on made-up measurements of it.

    The loss is what the second predictions give away by the first one's reckoning. That is far steadier
    than a difference of two accuracies.

    Attributes:
        accuracy: The headline metric on the validation rows, without noise.
    """

    def __init__(self, scorer: Scorer, candidate: Candidate) -> None:
        device = scorer.device
        assert device
        self._scorer = scorer = replace(scorer, options=scorer.options.model_copy(update={"scoring": "loo"}))
        usual = scorer.usual_shots(candidate)
        self._forecast = candidate.kernel.forecast(candidate.request(scorer.known.X), device)
        if candidate.kernel.is_open:
            candidate = scorer.on_gram(candidate, self._forecast.gram(usual)).candidate
            self._forecast = candidate.kernel.forecast(candidate.request(scorer.known.X), device)
        self._kernel = candidate.kernel
        exact = self._kernel.repaired(self._kernel.exact(candidate.request(scorer.known.X))).matrix
        self._reference = scorer.validator()(exact, scorer.known)
        self.accuracy = candidate.handicap.taken_from(self._reference.metrics)[scorer.task.headline]
        # Each is known only roughly, and more shots never hurt.
        losses = np.log(
            [self._simulated(shots) + _UNSEEN_LOSS * min(usual / shots, _MOST_UNSEEN) for shots in _TRIED]
        )
        self._logarithms = (np.minimum.accumulate(losses) + np.maximum.accumulate(losses[::-1])[::-1]) / 2

    def at(self, shots: float) -> float:
        """In the headline metric. It falls as the shots rise."""
        within = min(max(shots, _TRIED[0]), _TRIED[-1])
        found = np.interp(log(within), np.log(_TRIED), self._logarithms) + _BEYOND_THE_TRIED * log(
            shots / within
        )
        return min(float(np.exp(found)), 1.0)

    def _simulated(self, shots: int) -> float:
        """With the exact matrix's own head, or with one that is tuned for the noise if that loses less."""
        scorer, known, reference = self._scorer, self._scorer.known, self._reference
        heads: list[Validation] = [reference]
        losses = []
        for draw in range(1, 1 + min(-(-_ROWS_DRAWN // len(known)), _MOST_DRAWS)):
            gram = self._forecast.drawn(shots, draw)
            matrix = self._kernel.repaired(gram).matrix
            if len(heads) == 1:
                heads.append(scorer.validator(is_noisy=gram.expectations is None)(matrix, known))
            found = (scorer.validator(each.C, each.variant)(matrix, known).predicted for each in heads)
            losses.append([scorer.task.loss_against(reference.outputs, each, known.y) for each in found])
        return float(np.mean(losses, axis=0).min())
