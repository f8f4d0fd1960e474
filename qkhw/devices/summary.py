"""The few numbers that a kernel needs of a tile's shots."""

from enum import StrEnum

import numpy as np

EITHER = 2  # in a pattern, a position that may read 0 or 1


class Summary(StrEnum):
    """Each outcome counts the shots that match one pattern of bits. The values are stored."""

    LONE_ONES = "lone ones"  # all zeros, then a lone 1 at each position
    MARGINALS = "marginals"  # a 1 at each position, whatever the others read
    OUTCOMES = "outcomes"  # every pattern, with the first position as the highest bit

    @property
    def is_exclusive(self) -> bool:
        """Whether a shot matches one outcome at most."""
        return self is not Summary.MARGINALS

    def patterns(self, width: int) -> np.ndarray:
        """What each outcome asks of each position, as (outcomes, width): 0, 1 or EITHER."""
        if self is Summary.LONE_ONES:
            return np.eye(width + 1, width, -1, dtype=int)
        if self is Summary.OUTCOMES:
            return np.arange(2**width)[:, None] >> np.arange(width)[::-1] & 1
        return np.where(np.eye(width), 1, EITHER)

    def tally(self, bits: np.ndarray) -> np.ndarray:
        """Counts of shape (rows, …, outcomes) from booleans of shape (rows, shots, …, width)."""
        if self is Summary.MARGINALS:
            return bits.sum(axis=1)
        if self is Summary.OUTCOMES:
            codes = bits @ (1 << np.arange(bits.shape[-1])[::-1]).astype(np.uint8)
            return np.stack([(codes == code).sum(axis=1) for code in range(2 ** bits.shape[-1])], axis=-1)
        ones = bits.sum(axis=-1, dtype=np.uint8, keepdims=True)
        return np.concatenate([(ones == 0).sum(axis=1), (bits & (ones == 1)).sum(axis=1)], axis=-1)
