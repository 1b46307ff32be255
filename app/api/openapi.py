"""What the OpenAPI document needs beyond what FastAPI reads from the routes."""

import json
from functools import cache
from typing import Any

from fastapi import FastAPI


def complete_document(app: FastAPI) -> None:
    describe = app.openapi

    @cache
    def describe_fully() -> dict[str, Any]:
        document = describe()
        components = document["components"]
        components["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
        for schema in components["schemas"].values():
            for field in schema.get("properties", {}).values():
                _put_default_in_words(field)
        return document

    app.openapi = describe_fully  # type: ignore[method-assign]


def _put_default_in_words(field: dict[str, Any]) -> None:
    """openapi-typescript would make callers send every field that declares a default."""
    if "default" in field:
        words = f"Default: `{json.dumps(field.pop('default'))}`."
        field["description"] = f"{field.get('description', '')} {words}".lstrip()
