"""From Qiskit's counts of each circuit to those of a pub."""

from collections.abc import Mapping, Sequence

import numpy as np

from qkhw.backends.interface import Counts, Pub


def pub_counts(pub: Pub, tables: Sequence[Mapping[str, int]], keep_bits: bool) -> Counts:
    """If a vendor ran unequal numbers of shots, each row keeps a random sample of the least."""
    if len(tables) != len(pub.rows):
        raise ValueError("it lacks the counts of some circuits")
    shots, rng = min(sum(table.values()) for table in tables), np.random.default_rng(0)
    width, outcomes, bits = len(pub.tiles) * pub.program.width, [], []
    for table in tables:
        # Qiskit writes the first bit last.
        text = "".join(key.replace(" ", "").zfill(width)[::-1] for key in table)
        patterns = np.frombuffer(text.encode(), np.uint8).reshape(len(table), width) == ord("1")
        times = np.fromiter(table.values(), int)
        if times.sum() > shots:
            times = rng.multivariate_hypergeometric(times, shots)
        tallies = pub.program.tally(patterns.reshape(len(table), 1, len(pub.tiles), -1))
        outcomes.append(np.tensordot(times, tallies.astype(int), 1))
        if keep_bits:
            bits.append(np.packbits(patterns, axis=1, bitorder="little").repeat(times, axis=0))
    return Counts(np.array(outcomes), shots, np.array(bits) if keep_bits else None)
