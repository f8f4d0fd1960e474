"""Flags made from the options' declarations. One that is not given is None, so a job file's value stands."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Literal, get_args, get_origin

import click

if TYPE_CHECKING:
    from pydantic.fields import FieldInfo


class Command(click.Command):
    """Takes `flags`, each the name of an option or of a model in `qkhw.options`.

    They are made only when the command is used, so that the others start without pydantic. If their
    defaults come `from_the_model` that is loaded, the help shows none.
    """

    def __init__(
        self, *arguments: Any, flags: Sequence[str] = (), from_the_model: bool = False, **settings: Any
    ) -> None:
        super().__init__(*arguments, **settings)
        self._flags, self._from_the_model = flags, from_the_model

    def get_params(self, ctx: click.Context) -> list[click.Parameter]:
        if self._flags:
            self.params, self._flags = [*_declared(self._flags, not self._from_the_model), *self.params], ()
        return super().get_params(ctx)


def _declared(flags: Sequence[str], with_defaults: bool) -> list[click.Parameter]:
    from qkhw import options

    fields = options.RunSpec.model_fields
    names = dict.fromkeys(
        name for each in flags for name in ([each] if each in fields else _own_first(getattr(options, each)))
    )
    return [
        _flag(name, fields[name], flag, with_defaults)
        for name in names
        if (flag := options.flag_of(fields[name]))
    ]


def _own_first(model: Any) -> list[str]:
    """Its options, with those that it inherits last."""
    declared = (name for owner in model.__mro__ for name in vars(owner).get("__annotations__", {}))
    return [name for name in declared if name in model.model_fields]


def _flag(name: str, field: "FieldInfo", flag: Any, with_default: bool) -> click.Option:
    spelled, kinds = "--" + name.replace("_", "-"), _kinds(field.annotation)
    default = flag.unset or (None if kinds == [bool] else field.default)
    text = flag.help if default is None or not with_default else f"{flag.help}  [default: {default}]"
    if kinds == [bool]:
        return click.Option([f"{spelled}/--no-{spelled[2:]}"], default=None, help=text)
    kind: Any = kinds[0] if kinds in ([int], [float]) else str
    if get_origin(kinds[0]) is Literal:
        kind = click.Choice(get_args(kinds[0]))
    return click.Option([spelled], type=kind, metavar=flag.metavar, help=text)


def _kinds(annotation: Any) -> list[Any]:
    """The members of a union, less None."""
    is_union = type(None) in get_args(annotation)
    return [each for each in get_args(annotation) if each is not type(None)] if is_union else [annotation]
