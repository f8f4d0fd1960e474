"""NumPy files: one table, or training and test rows under their usual names."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import TypeVar

import numpy as np

from qkhw.data.files import File, check_width, parsing, unpack
from qkhw.data.wording import listing
from qkhw.errors import InputError
from qkhw.options import DataOptions

Options = TypeVar("Options", bound=DataOptions)

_KIND = "a NumPy file without object arrays"
_SIDE = re.compile(r"[xy]_?(train|val|test)(?:id|idation)?|(train|val|test)(?:id|idation)?_?[xy]")


def with_own_test(options: Options) -> Options:
    """With an .npz that has labelled test rows as its own test file, unless another is given."""
    path = Path(options.data).expanduser()
    may_hold_one = {".npz", ".zip"} & {suffix.lower() for suffix in path.suffixes}
    if options.test is not None or not may_hold_one or (file := unpack(path)).suffix != ".npz":
        return options
    with parsing(path, _KIND), file.open() as stream:
        tested = _sides(getattr(np.load(stream), "files", ())).get("test", [])
    return options.model_copy(update={"test": options.data}) if len(tested) == 2 else options


def array_columns(
    file: File, is_new: bool, notes: list[str]
) -> tuple[list[np.ndarray], tuple[str, ...] | None]:
    """The columns and any names. Of a file that is split, new rows are its test rows."""
    name = file.path.name
    with parsing(file.path, _KIND), file.open() as stream:
        file.check_parts()
        can_map = file.suffix == ".npy" and file.unpacked is None
        stored = np.load(file.path, mmap_mode="r") if can_map else np.load(stream)
        if isinstance(stored, np.ndarray):
            arrays = [stored]
        elif sides := _sides(stored):
            chosen = _chosen(name, sides, is_new)
            notes.append(f"Read the arrays {listing(key for keys in chosen for key in keys)}.")
            parts = [_checked(name, [stored[key] for key in keys]) for keys in chosen]
            arrays = [np.concatenate(each) for each in zip(*parts, strict=True)]
            if arrays[1:] and arrays[1].shape[1] > 1:
                raise InputError(f"{chosen[0][1]} in {name} has several columns; save one label for a row.")
        else:
            # Matrices first, so that the labels are the last column whichever was saved first.
            arrays = sorted(stored.values(), key=lambda array: array.shape[1:] <= (1,))
    if len(arrays) == 1 and arrays[0].ndim == 1 and (fields := arrays[0].dtype.names):
        return [arrays[0][field] for field in fields], fields
    return [column for array in _checked(name, arrays) for column in array.T], None


def _sides(keys: Iterable[str]) -> dict[str, list[str]]:
    """The names of the features and then the labels, for each of `train`, `val` and `test` that is there."""
    sides: dict[str, list[str]] = {}
    for key in sorted(keys, key=lambda key: "y" in key.lower()):
        if match := _SIDE.fullmatch(key.lower()):
            sides.setdefault(match[1] or match[2], []).append(key)
    return sides


def _chosen(name: str, sides: dict[str, list[str]], is_new: bool) -> list[list[str]]:
    """Validation rows join the training rows, since a run draws its own."""
    wanted = ["test"] if is_new else ["train", "val"]
    chosen = [sides[side] for side in wanted if side in sides]
    has_features = chosen and all("x" in keys[0].lower() for keys in chosen)
    if not has_features or not (is_new or all(len(keys) == 2 for keys in chosen)):
        found = listing(key for keys in sides.values() for key in keys)
        raise InputError(f"{name} holds {found}; save X_train, y_train, X_test and y_test, or just X and y.")
    return chosen


def _checked(name: str, arrays: list[np.ndarray]) -> list[np.ndarray]:
    """As matrices with the same rows."""
    if not (
        len(arrays) in (1, 2)
        and all(array.ndim in (1, 2) and array.size and len(array) == len(arrays[0]) for array in arrays)
        and all(array.dtype.kind in "biufSU" for array in arrays)
    ):
        raise InputError(
            f"{name} holds {listing(f'{array.dtype} {array.shape}' for array in arrays)}; "
            "save one real matrix with a row per sample, or np.savez(path, X=X, y=y)."
        )
    check_width(name, sum(array[0].size for array in arrays))
    return [array.reshape(len(array), -1) for array in arrays]
