"""The shapes of the API's answers, for the server, its OpenAPI document and the client."""

from typing import Any, Literal, NotRequired

from typing_extensions import TypedDict

Source = Literal["model", "fresh", "fallback"]
Scope = Literal["read", "write", "admin"]
JobKind = Literal["import", "train", "compare", "tune"]
JobStatus = Literal["queued", "running", "succeeded", "failed", "cancelled"]
Metric = Literal[
    "rmse", "mae", "hit_ratio", "percentile_rank", "precision", "recall", "ndcg", "coverage"
]
Exclusion = Literal[
    "unknown", "unavailable", "dismissed", "seen", "exclude", "filter", "min_support", "min_rating"
]


class Problem(TypedDict):
    """RFC 9457."""

    type: str
    title: str
    status: int
    detail: str


class Accepted(TypedDict):
    accepted: int
    revision: int


class Removed(TypedDict):
    deleted: int
    ratings: int
    events: int
    revision: int


class Rating(TypedDict):
    user: str
    item: str
    rating: float
    timestamp: str | None


class Event(TypedDict):
    user: str
    item: str
    type: str
    value: float
    timestamp: str | None
    id: str


class Item(TypedDict):
    item: str
    title: str | None
    categories: list[str]
    available: bool
    properties: dict[str, Any]


class EventRule(TypedDict):
    weight: float
    hide_days: float | None
    min_value: float


class UserRecord(TypedDict):
    user: str
    aliases: list[str]
    ratings: list[Rating]
    events: list[Event]


class Merged(TypedDict):
    user: str
    ratings: int
    events: int
    revision: int


class Erasure(TypedDict):
    user: str
    erased: bool
    ratings: int
    events: int
    erased_at: str
    revision: int


class Restored(TypedDict):
    created_at: str
    release: str
    ratings: int
    events: int
    items: int
    models: int
    versions: int
    keys: int
    revision: int


class ScaleInForce(TypedDict):
    low: float
    high: float
    declared: bool


class Stats(TypedDict):
    users: int
    items: int
    ratings: int
    events: int
    revision: int
    scale: ScaleInForce | None
    like_threshold: float | None
    event_types: dict[str, EventRule]
    events_by_type: dict[str, int]
    findings: list[str]


class Scored(TypedDict):
    """`stale` is present while the database cannot be reached."""

    model: str
    version: int | None
    stale: NotRequired[bool]


class Prediction(TypedDict):
    user: str
    item: str
    rating: float
    source: Source
    std: NotRequired[float]
    interval: NotRequired[list[float]]


class OnePrediction(Prediction, Scored):
    pass


class Predictions(Scored):
    predictions: list[Prediction]


class ListedItem(TypedDict):
    """A `filler` has too little feedback to be ranked, and follows the items that are."""

    item: str
    score: float
    title: NotRequired[str]
    rating: NotRequired[float]
    filler: NotRequired[bool]


class ItemList(Scored):
    source: Source
    items: list[ListedItem]


class UserList(TypedDict):
    user: str
    source: Source
    items: list[ListedItem]


class UserLists(Scored):
    results: list[UserList]


class Contribution(TypedDict):
    item: str
    contribution: float
    title: NotRequired[str]


class Explanation(Scored):
    """base + contributions + rest = score. Either `rank` is set, from 1, or `excluded` is."""

    user: str
    item: str
    source: Source
    score: float
    base: float
    contributions: list[Contribution]
    rest: float
    rank: int | None
    excluded: Exclusion | None


class AlgorithmInfo(TypedDict):
    name: str
    task: Literal["rating", "ranking"]
    description: str
    params: dict[str, Any]


class ModelInfo(TypedDict):
    name: str
    algorithm: str
    task: Literal["rating", "ranking"]
    params: dict[str, Any]
    retrain: str | float
    validate: bool
    status: Literal["idle", "untrained", "training", "ready", "failed"]
    version: int | None
    pinned: bool
    error: str | None


class VersionInfo(TypedDict):
    version: int
    live: bool
    algorithm: str
    params: dict[str, Any]
    created_at: str
    cutoff: str
    revision: int
    rows: int
    users: int
    items: int
    snapshot_bytes: int
    load_seconds: float
    fit_seconds: float
    validation: dict[str, Any] | None
    held_back: str | None
    details: dict[str, Any]


class Job(TypedDict):
    id: int
    kind: JobKind
    model: str | None
    status: JobStatus
    progress: float
    result: dict[str, Any] | None
    error: str | None
    created_at: str
    started_at: str | None
    finished_at: str | None


class Accuracy(Scored):
    """Each part has its metrics by name, and counts of what was measured."""

    algorithm: str
    cutoff: str
    validation: dict[str, Any] | None
    since_training: dict[str, Any]


class Measurement(Scored):
    metrics: dict[str, float]
    rows: int
    trained_on: int
    ignored_rows: int
    fallbacks: int
    users: int
    skipped_users: int
    n: int | None


class KeyInfo(TypedDict):
    id: str
    name: str
    scope: Scope
    created_at: str


class NewKey(KeyInfo):
    key: str


class Health(TypedDict):
    status: str
