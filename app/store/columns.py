"""The kinds of column that the records share."""

from dataclasses import fields
from functools import cached_property
from typing import Annotated, Any

from pydantic import TypeAdapter
from sqlalchemy import JSON, Boolean, Dialect, Double, ForeignKey, Integer, Text, TypeDecorator
from sqlalchemy.orm import DeclarativeBase, MappedAsDataclass, composite, mapped_column

Key = Annotated[str, mapped_column(primary_key=True)]
Serial = Annotated[int, mapped_column(primary_key=True)]
PersonId = Annotated[int, mapped_column(ForeignKey("users.id"))]

# The same order on both databases, whatever PostgreSQL's locale.
ORDERED_TEXT = Text().with_variant(Text(collation="C"), "postgresql")


class Record(MappedAsDataclass, DeclarativeBase, eq=False):
    type_annotation_map = {str: Text, float: Double}  # noqa: RUF012


class Json(TypeDecorator[Any]):
    """A column that holds a typed value as JSON."""

    impl = JSON(none_as_null=True)
    cache_ok = True

    def __init__(self, kind: Any) -> None:
        super().__init__()
        self.kind = kind

    @cached_property
    def _adapter(self) -> TypeAdapter[Any]:
        return TypeAdapter(self.kind)

    def process_bind_param(self, value: Any, dialect: Dialect) -> Any:
        return None if value is None else self._adapter.dump_python(value, mode="json")

    def process_result_value(self, value: Any, dialect: Dialect) -> Any:
        return None if value is None else self._adapter.validate_python(value)


def columns_of(record: Any) -> Any:
    """Return a column per field of a plain record of `core`, so that it is declared only there."""
    columns = (mapped_column(field.name, **_column_for(field.type)) for field in fields(record))
    return composite(record, *columns, default_factory=record)


def _column_for(annotation: Any) -> dict[str, Any]:
    """Return the type and the nullability of the column for a field's annotation."""
    schema = TypeAdapter(annotation).json_schema()
    json_types = {option.get("type") for option in schema.get("anyOf", [schema])}
    (json_type,) = json_types - {"null"}
    column_types = {"string": Text, "number": Double, "integer": Integer, "boolean": Boolean}
    return {
        "type_": column_types.get(json_type) or Json(annotation),
        "nullable": "null" in json_types,
    }
