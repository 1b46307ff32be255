"""The values among which an algorithm's parameters are searched, read from its JSON Schema."""

from typing import Any, NamedTuple

from pydantic import JsonValue

from app.errors import InvalidInputError
from app.models.registry import Spec


class Range(NamedTuple):
    low: float
    high: float
    log: bool
    whole: bool

    def holds(self, value: JsonValue) -> bool:
        return isinstance(value, int | float) and self.low <= value <= self.high


class Choice(NamedTuple):
    options: tuple[str | int | bool, ...]

    def holds(self, value: JsonValue) -> bool:
        return value in self.options


Space = dict[str, Range | Choice]


def search_space(spec: Spec) -> Space:
    """Refuses an algorithm that has nothing to tune."""
    schema = spec.definition.params.model_json_schema()
    space: Space = {}
    for name, field in schema["properties"].items():
        if dimension := _dimension(_forms(field, schema.get("$defs", {}))):
            space[name] = dimension
    if not space:
        raise InvalidInputError(f"{spec.algorithm} has no parameters to tune")
    return space


def _forms(field: dict[str, Any], definitions: dict[str, Any]) -> list[dict[str, Any]]:
    """The field's schema, and all that it refers to or offers as an alternative."""
    inner = list(field.get("anyOf", []))
    if "$ref" in field:
        inner.append(definitions[field["$ref"].rsplit("/", 1)[1]])
    return [field, *(form for part in inner for form in _forms(part, definitions))]


def _dimension(forms: list[dict[str, Any]]) -> Range | Choice | None:
    types = {form.get("type") for form in forms}
    for form in forms:
        if "search" in form:
            return Range(**form["search"], whole="number" not in types)
    options = [option for form in forms for option in form.get("enum", [])]
    if "boolean" in types:
        options += [False, True]
    return Choice(tuple(options)) if len(options) > 1 else None
