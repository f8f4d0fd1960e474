"""Overlaps of short matrix product states in NumPy, without the wait for a compiled loop."""

import numpy as np

from qkhw.simulate.overlaps import fill_squared_overlaps, mirrored

_SECONDS_FOR_A_PRODUCT, _SECONDS_FOR_AN_AMPLITUDE = 2e-10, 1e-8
_FEWEST_PRODUCTS = 64  # a pass over a table of overlaps costs as much as so many
_NUMBERS_IN_CACHE, _MOST_AMPLITUDES = 1 << 16, 1 << 24


def fits(bonds: np.ndarray, rows: int) -> bool:
    """In memory, for chains with these bonds, the ends' included."""
    return rows * _work(bonds)[1] <= _MOST_AMPLITUDES


def seconds(bonds: np.ndarray, rows: int, columns: int) -> float:
    products, amplitudes = _work(bonds)
    return (
        rows * columns * products * _SECONDS_FOR_A_PRODUCT
        + (rows + columns) * amplitudes * _SECONDS_FOR_AN_AMPLITUDE
    )


def squared_overlaps(sites: list[np.ndarray], others: list[np.ndarray] | None) -> np.ndarray:
    """Each site is (left bond, 2, right bond, rows). Without `others`, the rows meet themselves."""
    own = _halves(sites)
    theirs = own if others is None else _halves(others)
    gram = np.empty((len(own[0]), len(theirs[0])))
    if _is_whole_quicker(len(sites), own[0].shape[1]):
        states = _whole(*own)
        fill_squared_overlaps(states, states if others is None else _whole(*theirs), gram)
        return gram
    bond = own[0].shape[1]
    step = max(_NUMBERS_IN_CACHE // (gram.shape[1] * bond**2), 4)
    for at in range(0, len(gram), step):
        columns = slice(at + step if others is None else None)
        first, second = (
            a[at : at + step].reshape(-1, a.shape[2]).conj() @ b[columns].reshape(-1, b.shape[2]).T
            for a, b in zip(own, theirs, strict=True)
        )
        first *= second
        block = first.reshape(len(first) // bond, bond, -1, bond).sum(axis=1).sum(axis=2)
        gram[at : at + step, columns] = np.abs(block) ** 2
    return mirrored(gram) if others is None else gram


def _work(bonds: np.ndarray) -> tuple[float, float]:
    """The products for an overlap, and the amplitudes of a row."""
    width, bond = len(bonds) - 1, bonds[(len(bonds) - 1) // 2]
    products, amplitudes = (2.0**width,) * 2 if _is_whole_quicker(width, bond) else _of_halves(width, bond)
    return products, amplitudes + 2 * bonds[1:] @ bonds[:-1]


def _of_halves(width: int, bond: int) -> tuple[float, float]:
    amplitudes = 2.0 ** (width // 2) + 2.0 ** (width - width // 2)
    return bond**2 * (amplitudes + _FEWEST_PRODUCTS), bond * amplitudes


def _is_whole_quicker(width: int, bond: int) -> bool:
    return 2.0**width <= _of_halves(width, bond)[0]


def _halves(sites: list[np.ndarray]) -> list[np.ndarray]:
    """Each multiplied out, as (rows, the bond between them, amplitudes)."""
    sites = [np.moveaxis(site, -1, 0) for site in sites]
    rows, middle, found = len(sites[0]), len(sites) // 2, []
    for inwards in (sites[:middle], [site.swapaxes(1, 3) for site in sites[middle:][::-1]]):
        half = np.ones((rows, 1, 1))
        for site in inwards:
            half = (half @ site.reshape(*site.shape[:2], -1)).reshape(rows, -1, site.shape[3])
        found.append(np.ascontiguousarray(half.swapaxes(1, 2)))
    return found


def _whole(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The real parts and then the imaginary ones, from one real product."""
    turning = np.block([[first.real, first.imag], [-first.imag, first.real]]).swapaxes(1, 2)
    return (turning @ np.hstack([second.real, second.imag])).reshape(len(first), -1)
