"""What a user can say about the data of a run."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, field_validator

DEFAULT_QUBITS = 8
RowCount = Annotated[int, Field(ge=1)]


class FileOptions(BaseModel):
    """Settles what a file leaves ambiguous. None means: tell from the file."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    header: bool | None = Field(default=None, description="Whether the first row holds column names.")
    decimal: Literal[".", ","] | None = Field(default=None, description="The decimal mark.")
    encoding: str | None = Field(default=None, description="The encoding of a text file, such as cp1251.")
    sheet: str | None = Field(default=None, description="The name of the Excel sheet to read.")


class DataOptions(FileOptions):
    """The table, its columns and its split."""

    data: str = Field(default="moons", description="A table file or a built-in name.")
    label: str | int | None = Field(
        default=None, description="The class column, by name or 1-based position."
    )
    features: tuple[str, ...] | None = Field(
        default=None, description="Feature columns, by name or position."
    )
    train: RowCount | None = Field(default=None, description="Training rows; by default up to 100.")
    validation: RowCount | None = Field(default=None, description="Validation rows; by default up to 100.")
    test: str | None = Field(
        default=None, description="A file of test rows; by default the rest of the table."
    )
    split: Literal["balanced", "stratified", "ordered"] | None = Field(
        default=None,
        description="Equal classes (the default), the table's class shares, or the rows in file order.",
    )
    group: str | int | None = Field(
        default=None, description="Rows that share this column's value stay together; none ignores ids."
    )
    allow_unfamiliar: bool = Field(
        default=False, description="Go on although a column of the test rows is unlike the training rows'."
    )
    qubits: int | None = Field(
        default=None, ge=1, description="Qubits; by default one per feature, at most 8."
    )
    reduction: Literal["auto", "select", "pca", "none"] = Field(
        default="auto", description="What to do with more features than qubits."
    )
    seed: int = Field(default=0, ge=0, lt=2**32, description="Seeds every random choice.")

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
