"""A client for a running service. docs/api.md explains the options that its methods pass on."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from types import TracebackType
from typing import IO, Any, Self
from urllib.parse import quote

import httpx

from app import answers
from app.errors import PenchantError

DEFAULT_URL = "http://127.0.0.1:8000"

Id = str | int
Rows = Sequence[Mapping[str, Any]]

_POLL_SECONDS = 0.5
_ZIP_END, _ZIP_END_BYTES = b"PK\x05\x06", 22


class ServiceError(PenchantError):
    """The service refused a call, or could not be reached; `status` is then None."""

    def __init__(self, detail: str, status: int | None = None) -> None:
        super().__init__(detail)
        self.status = status


class Penchant:
    """The address and the key default to PENCHANT_URL and PENCHANT_API_KEY."""

    def __init__(
        self, url: str | None = None, key: str | None = None, timeout: float = 120
    ) -> None:
        key = key or os.environ.get("PENCHANT_API_KEY")
        address = httpx.URL(url or os.environ.get("PENCHANT_URL") or DEFAULT_URL)
        self.is_local = address.host in ("127.0.0.1", "localhost", "::1")
        self.http = httpx.Client(
            base_url=address,
            # A proxy named in the environment must not see calls that stay on this machine.
            trust_env=not self.is_local,
            headers={"Authorization": f"Bearer {key}"} if key else {},
            timeout=timeout,
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, _: TracebackType | None
    ) -> None:
        self.http.close()

    def add_ratings(self, rows: Rows) -> answers.Accepted:
        return self.call("POST", "/ratings", rows)

    def add_events(self, rows: Rows) -> answers.Accepted:
        return self.call("POST", "/events", rows)

    def change_items(self, rows: Rows) -> answers.Accepted:
        return self.call("POST", "/items", rows)

    def delete_ratings(self, user: Id | None = None, item: Id | None = None) -> answers.Removed:
        return self.call("DELETE", "/ratings", user=user, item=item)

    def delete_events(self, **selector: Id) -> answers.Removed:
        return self.call("DELETE", "/events", **selector)

    def ratings(self, user: Id | None = None, item: Id | None = None) -> Iterator[answers.Rating]:
        return self.pages("/ratings", user=user, item=item)

    def events(self, **selector: Id) -> Iterator[answers.Event]:
        return self.pages("/events", **selector)

    def user(self, user: Id) -> answers.UserRecord:
        return self.call("GET", "/users", user=user)

    def merge_users(self, guest: Id, into: Id) -> answers.Merged:
        return self.call("POST", "/users/merge", {"from": guest, "into": into})

    def erase_user(self, user: Id) -> answers.Erasure:
        return self.call("DELETE", "/users", user=user)

    def import_file(self, file: IO[bytes] | Iterable[bytes], **options: Any) -> answers.Job:
        return self.send("POST", "/import", options, content=file).json()

    def export(self, kind: str = "ratings", format: str = "csv", **options: Any) -> Iterator[bytes]:
        return self._download("/export", kind=kind, format=format, **options)

    def backup(self, **options: Any) -> Iterator[bytes]:
        tail = b""
        for chunk in self._download("/backup", **options):
            tail = (tail + chunk[-_ZIP_END_BYTES:])[-_ZIP_END_BYTES:]
            yield chunk
        # A proxy may pass a broken stream on as if it had ended.
        if not tail.startswith(_ZIP_END):
            raise ServiceError("The backup broke off before its end. Try again")

    def restore(self, file: IO[bytes] | Iterable[bytes]) -> answers.Restored:
        return self.send("POST", "/restore", {}, content=file, timeout=self._patient()).json()

    def stats(self) -> answers.Stats:
        return self.call("GET", "/stats")

    def predict(self, user: Id, item: Id, **options: Any) -> answers.OnePrediction:
        return self.call("GET", "/predict", user=user, item=item, **options)

    def predict_many(self, pairs: Rows, **options: Any) -> answers.Predictions:
        return self.call("POST", "/predict", {"pairs": pairs, **options})

    def topn(self, user: Id | None = None, **options: Any) -> answers.ItemList:
        return self.call("POST", "/topn", {"user": user, **options})

    def topn_batch(
        self, users: Sequence[Id | Mapping[str, Any]], **options: Any
    ) -> answers.UserLists:
        return self.call("POST", "/topn/batch", {"users": users, **options})

    def similar(self, *items: Id, **options: Any) -> answers.ItemList:
        return self.call("POST", "/similar", {"items": items, **options})

    def explain(self, user: Id, item: Id, **options: Any) -> answers.Explanation:
        return self.call("GET", "/explain", user=user, item=item, **options)

    def put_model(self, name: str, algorithm: str, **options: Any) -> answers.ModelInfo:
        return self.call("PUT", _model_path(name), {"algorithm": algorithm, **options})

    def model(self, name: str) -> answers.ModelInfo:
        return self.call("GET", _model_path(name))

    def train(self, name: str) -> answers.Job:
        return self.call("POST", f"{_model_path(name)}/train")

    def tune(self, name: str, **options: Any) -> answers.Job:
        return self.call("POST", f"{_model_path(name)}/tune", options)

    def versions(self, name: str) -> list[answers.VersionInfo]:
        return self.call("GET", f"{_model_path(name)}/versions")

    def activate(self, name: str, version: int | None) -> answers.ModelInfo:
        return self.call("POST", f"{_model_path(name)}/activate", {"version": version})

    def accuracy(self, model: str | None = None) -> answers.Accuracy:
        return self.call("GET", "/evaluate", model=model)

    def evaluate(self, test: Rows, **options: Any) -> answers.Measurement:
        return self.call("POST", "/evaluate", {"test": test, **options})

    def compare(self, models: Sequence[str | Mapping[str, Any]], **options: Any) -> answers.Job:
        return self.call("POST", "/evaluate/compare", {"models": models, **options})

    def finish(
        self, job: answers.Job, on_progress: Callable[[answers.Job], object] | None = None
    ) -> answers.Job:
        """Wait for a job to end, whatever its status then is."""
        while job["status"] in ("queued", "running"):
            job = self.call("GET", f"/jobs/{job['id']}", wait=_POLL_SECONDS)
            if on_progress:
                on_progress(job)
        return job

    def cancel(self, job: answers.Job) -> answers.Job:
        return self.call("POST", f"/jobs/{job['id']}/cancel")

    def call(self, method: str, path: str, body: object = None, /, **query: Any) -> Any:
        """Any route that answers with JSON."""
        return self.send(method, path, query, json=body).json()

    def pages(self, path: str, /, **query: Any) -> Iterator[Any]:
        """Every row of a paged list."""
        while True:
            response = self.send("GET", path, query)
            yield from response.json()
            if "next" not in response.links:
                return
            query = dict(httpx.URL(response.links["next"]["url"]).params)

    def send(
        self, method: str, path: str, query: Mapping[str, Any], *, stream: bool = False, **body: Any
    ) -> httpx.Response:
        params = {name: value for name, value in query.items() if value is not None}
        try:
            request = self.http.build_request(method, path, params=params, **body)
            response = self.http.send(request, stream=stream)
        except httpx.TransportError as error:
            raise ServiceError(
                f"No answer from {self.http.base_url} ({error}). "
                "Start `penchant serve`, or set PENCHANT_URL"
            ) from error
        if response.is_success:
            return response
        response.read()
        is_problem = response.headers.get("content-type") == "application/problem+json"
        detail = response.json()["detail"] if is_problem else response.reason_phrase
        raise ServiceError(detail, response.status_code)

    def _download(self, path: str, /, **query: Any) -> Iterator[bytes]:
        with closing(self.send("GET", path, query, stream=True, timeout=self._patient())) as answer:
            try:
                yield from answer.iter_bytes()
            except httpx.TransportError as error:
                raise ServiceError(f"The download broke off ({error}). Try again") from error

    def _patient(self) -> httpx.Timeout:
        """For calls that stay silent for longer, the more data there is."""
        return httpx.Timeout(**self.http.timeout.as_dict() | {"read": None})


def _model_path(name: str) -> str:
    return f"/models/{quote(name, safe='')}"
