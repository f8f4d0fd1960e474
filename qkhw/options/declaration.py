"""How an option is declared, and how a wrong value is explained."""

from typing import Any, NamedTuple, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError
from pydantic.fields import FieldInfo

from qkhw.errors import InputError

Model = TypeVar("Model", bound=BaseModel)


class Flag(NamedTuple):
    """How the command line shows an option."""

    help: str
    metavar: str | None = None
    unset: str | None = None  # what a default of None comes to


def option(
    default: Any, help: str, metavar: str | None = None, unset: str | None = None, **bounds: Any
) -> Any:
    """A field that is also a flag. A plain field is only a job-file key and an estimator parameter."""
    field: Any = Field(default=default, description=help, **bounds)
    field.metadata.append(Flag(help, metavar, unset))
    return field


def flag_of(field: FieldInfo) -> Flag | None:
    return next((each for each in field.metadata if isinstance(each, Flag)), None)


class Options(BaseModel):
    """Immutable, and strict about unknown keys."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)


class Seeded(Options):
    seed: int = option(0, "Seeds every random choice.", ge=0, lt=2**32)


def validated(kind: type[Model], values: dict[str, Any], source: str = "") -> Model:
    """The options, or one line about the first thing wrong with them."""
    try:
        return kind.model_validate(values)
    except ValidationError as errors:
        raise InputError(source + _explained(kind, errors)) from None


def _explained(kind: type[BaseModel], errors: ValidationError) -> str:
    from difflib import get_close_matches

    error = errors.errors()[0]
    *tables, key = map(str, error["loc"] or ("options",))
    if error["type"] == "extra_forbidden":
        owner: Any = kind.model_fields[tables[0]].annotation if tables else kind
        alike = get_close_matches(key, owner.model_fields, n=1) or get_close_matches(
            key, kind.model_fields, n=1
        )
        misplaced = f"; put it above [{tables[0]}]" if tables and alike == [key] else ""
        hint = misplaced or (f"; did you mean {alike[0]!r}?" if alike else "")
        return f"unknown key {'.'.join([*tables, key])!r}{hint}"
    if isinstance(cause := error.get("ctx", {}).get("error"), InputError):
        return str(cause)
    return f"{'.'.join([*tables, key])} = {error['input']!r}: {error['msg'].removeprefix('Value error, ')}"
