"""What a user can say about the data of a run."""

from typing import Any, Literal

from pydantic import field_validator

from qkhw.options.declaration import Options, Seeded, option

DEFAULT_QUBITS = 8


class FileOptions(Options):
    """Settles what a file leaves ambiguous. None means: tell from the file."""

    header: bool | None = option(None, "Whether the first row names the columns.")
    decimal: Literal[".", ","] | None = option(None, "The decimal mark.")
    encoding: str | None = option(None, "Of a text file, such as cp1251.", "NAME")
    sheet: str | None = option(None, "Of a workbook.", "NAME")


class DataOptions(Seeded, FileOptions):
    """The table, its columns and its split."""

    data: str = "moons"  # a table file or a built-in name
    label: str | int | None = option(
        None, "The column to predict, by name or position.", "COLUMN", "the last"
    )
    features: tuple[str, ...] | None = option(None, "Feature columns, by name or position.", "LIST")
    train: int | None = option(None, "Training rows.", unset="up to 100", ge=1)
    validation: int | None = option(None, "Validation rows; 0 for none.", unset="up to 100", ge=0)
    test: str | None = option(None, "Test rows.", "FILE", "the rest")
    split: Literal["balanced", "stratified", "ordered"] | None = option(None, "How rows are drawn.")
    group: str | int | None = option(
        None, "Keep the rows that share a value on one side; or none.", "COLUMN", "an id that repeats"
    )
    allow_unfamiliar: bool = option(
        False, "Go on although a column is mostly out of the training range, unseen or empty."
    )
    qubits: int | None = option(
        None,
        "The circuit's greatest width.",
        unset=f"fidelity: one per feature, at most {DEFAULT_QUBITS}; else the chip",
        ge=1,
    )
    reduction: Literal["auto", "select", "pca", "none"] = option("auto", "For more features than qubits.")

    @property
    def most_features(self) -> int:
        """More than these are reduced."""
        return self.qubits or DEFAULT_QUBITS

    @property
    def ignores_groups(self) -> bool:
        return isinstance(self.group, str) and self.group.lower() == "none"

    @field_validator("features", mode="before")
    @classmethod
    def _list_features(cls, value: Any) -> Any:
        if isinstance(value, str):
            value = [name for name in value.split(",") if name.strip()]
        if isinstance(value, list | tuple):
            return tuple(str(name).strip() for name in value) or None
        return value
