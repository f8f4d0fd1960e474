"""The one rule for what is loaded: a model, a snapshot or a run's rows is whole, or refused in one line."""

import math
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import fields
from functools import cache
from typing import Annotated, Any, ClassVar, Self

import numpy as np
import pydantic
from pydantic import Field, GetPydanticSchema, StrictFloat, StrictInt, model_serializer, model_validator
from pydantic_core import core_schema

from qkhw.errors import InputError

# Stored fields have strict types, since a plain `float` would take text such as "nan".
Positive = Annotated[StrictFloat, Field(gt=0)]
NotNegative = Annotated[StrictFloat, Field(ge=0)]
Index = Annotated[StrictInt, Field(ge=0)]
Count = Annotated[StrictInt, Field(gt=0)]
Floats = tuple[StrictFloat, ...]


@contextmanager
def loading(problem: str) -> Iterator[None]:
    """Whatever goes wrong in reading stored data becomes an InputError that opens with `problem`."""
    try:
        yield
    except KeyError as error:
        raise InputError(f"{problem}: it lacks {error}") from None
    except Exception as error:  # a damaged file can make its reader fail in any way
        reason = getattr(error, "strerror", None) or " ".join(str(error).split())[:200]
        raise InputError(f"{problem}: {reason or type(error).__name__}") from None


def require(condition: object, fault: str) -> None:
    if not condition:
        raise ValueError(fault)


def check_format(found: Any, newest: int) -> None:
    """Every format up to the newest is read."""
    require(type(found) is int and found >= 1, f"{found!r} is no format number")
    require(found <= newest, f"it has format {found} and this qkhw reads up to {newest}; upgrade qkhw")


def check_finite(stored: Any) -> None:
    """Python's JSON reader lets NaN and infinities through, and they would spread to every result."""
    if isinstance(stored, float):
        require(math.isfinite(stored), f"it holds the number {stored}")
    elif isinstance(stored, dict | list | tuple):
        for part in stored.values() if isinstance(stored, dict) else stored:
            check_finite(part)


class Stored:
    """Lets pydantic write a dataclass as a JSON object, and read it back by the types of its fields.

    Only reading checks anything, since a search makes such objects by the thousand.

    Attributes:
        unstored: Fields that are neither written nor read.
        omitted_if_empty: Fields that are written only if they hold something.
        if_absent: The JSON for keys that an older format lacks. All other keys must be there.
    """

    unstored: ClassVar[tuple[str, ...]] = ()
    omitted_if_empty: ClassVar[tuple[str, ...]] = ()
    if_absent: ClassVar[Mapping[str, Any]] = {}

    def to_json(self) -> dict[str, Any]:
        return written(self)

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Self:
        """For use within `loading`, which words whatever a damaged one raises."""
        return read(cls, stored)

    def check_whole(self) -> None:
        """Raises ValueError unless the fields that were read fit together."""

    @model_validator(mode="wrap")
    @classmethod
    def _read(cls, stored: Any, validate: Callable[[Any], Self]) -> Self:
        found = validate(cls._stored_fields({**cls.if_absent, **stored}))
        found.check_whole()
        return found

    @model_serializer(mode="wrap")
    def _written(self, serialise: Callable[[Self], Any]) -> Any:
        return self._stored_fields(serialise(self))

    @classmethod
    def _stored_fields(cls: Any, values: Mapping[str, Any]) -> dict[str, Any]:
        left_out = {*cls.unstored, *(name for name in cls.omitted_if_empty if not values.get(name))}
        return {each.name: values[each.name] for each in fields(cls) if each.name not in left_out}


def written(value: Any) -> dict[str, Any]:
    """A `Stored` or a named tuple, ready for `json.dumps`."""
    stored = _adapter(value.__class__).dump_python(value)
    return dict(zip(value._fields, stored, strict=True)) if hasattr(value, "_fields") else stored


def read(kind: Any, stored: Mapping[str, Any]) -> Any:
    """The reverse of `written`. Of pydantic's complaints, the first becomes a ValueError of one line."""
    given = {name: stored[name] for name in kind._fields} if hasattr(kind, "_fields") else stored
    try:
        return _adapter(kind).validate_python(given)
    except pydantic.ValidationError as errors:
        error = errors.errors()[0]
        place, reason = ".".join(map(str, error["loc"])), error["msg"].removeprefix("Value error, ")
        raise ValueError(f"{place}: {reason}" if place else reason) from None


@cache  # built at first use, so that starting costs nothing
def _adapter(kind: type) -> "pydantic.TypeAdapter[Any]":
    return pydantic.TypeAdapter(kind)


def by_hand(
    from_json: Callable[[Any], Any], to_json: Callable[[Any], Any] = lambda value: value.to_json()
) -> GetPydanticSchema:
    """Annotates a field whose JSON has another form than its type."""
    writer = core_schema.plain_serializer_function_ser_schema(to_json)
    return GetPydanticSchema(
        lambda *_: core_schema.no_info_plain_validator_function(from_json, serialization=writer)
    )


def array_of(dtype: type | None, axes: int) -> GetPydanticSchema:
    """Annotates an array, which may not be empty. Without a `dtype`, whole numbers stay whole."""

    def from_json(stored: Any) -> np.ndarray:
        array = np.array(stored)
        require(
            array.dtype.kind in "if" and array.ndim == axes and array.size, "an array of numbers is damaged"
        )
        return array.astype(dtype or array.dtype)

    return by_hand(from_json, lambda array: array.tolist())


Vector = Annotated[np.ndarray, array_of(float, 1)]
Matrix = Annotated[np.ndarray, array_of(float, 2)]
Indices = Annotated[np.ndarray, array_of(int, 1)]
