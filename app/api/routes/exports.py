"""/export"""

import asyncio
from functools import partial
from typing import Annotated, Self

from fastapi import Query, Response
from pydantic import Field, model_validator

from app.api.fields import ListLength, ModelName
from app.api.route import Routes, TheService
from app.api.streaming import Download, DownloadQuery
from app.data.timestamps import Timestamp
from app.db.models import DEFAULT_RANKING_MODEL
from app.files.export import MEDIA_TYPES, ExportFormat, ExportKind
from app.serving.exporting import export_lists, export_table
from app.serving.listing import Lister, ListRules

routes = Routes("Files")


class ExportQuery(DownloadQuery):
    kind: ExportKind = "ratings"
    format: ExportFormat = "csv"
    model: ModelName = Field(DEFAULT_RANKING_MODEL, description="For `topn`.")
    n: ListLength = 10
    active_since: Timestamp | None = Field(
        None, description="For `topn`: only users with a rating or event at this time or later."
    )

    @model_validator(mode="after")
    def _check_list_options(self) -> Self:
        if self.kind != "topn" and (
            stray := self.model_fields_set & {"model", "n", "active_since"}
        ):
            raise ValueError(f"{min(stray)}: It applies only to kind=topn")
        return self


@routes.add(
    "GET /export",
    "read",
    example="/export?kind=ratings&format=csv",
    curl_options=" -o ratings.csv",
    response_class=Response,
    responses={200: {"content": {media_type: {} for media_type in MEDIA_TYPES.values()}}},
)
async def export(service: TheService, query: Annotated[ExportQuery, Query()]) -> Response:
    """All ratings, events or items at one revision, or everyone's list from one version.

    The header `Penchant-Model-Version` names that version.
    """
    media_type, filename = MEDIA_TYPES[query.format], f"{query.kind}.{query.format}"
    if query.kind != "topn":
        table = partial(export_table, service, query.kind, query.format, query.wait)
        return Download(table, media_type, filename)
    await asyncio.to_thread(service.mirror.catch_up)
    live = await service.live(query.model, or_stopgap=False)
    since = query.active_since.timestamp() if query.active_since else None
    lists = partial(export_lists, service, Lister(live, ListRules(query.n)), since, query.format)
    download = Download(lists, media_type, filename)
    download.headers["penchant-model-version"] = str(live.heading()["version"])
    return download
