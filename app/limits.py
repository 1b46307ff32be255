"""Bounds on what users send. docs/api.md lists them."""

from datetime import UTC, datetime

ID_LENGTH = 256
MODEL_NAME_LENGTH = 64
CRON_LENGTH = 256
TITLE_LENGTH = 2_000
CATEGORIES_PER_ITEM = 200
PROPERTIES_PER_ITEM = 200
PROPERTY_DEPTH = 32
PROPERTY_BYTES = 2**16
EVENT_TYPES = 1_000

# Of a rating or an event's value. Sums of squares then still fit in float32.
MAGNITUDE = 1e12

EARLIEST_TIME = datetime(1900, 1, 1, tzinfo=UTC)
LATEST_TIME = datetime(2200, 1, 1, tzinfo=UTC)
# A Unix time this large is in milliseconds: as seconds it would be past the year 2600.
UNIX_MILLISECONDS_FROM = 2e10

BATCH_ROWS = 250_000
PAGE_ROWS = 10_000
LIST_LENGTH = 10_000
FILTER_CONDITIONS = 50
FILTER_VALUES = 1_000
FILTER_BYTES = 2**18
BATCH_USERS = 10_000
# Users × n, in one batch call.
BATCH_ITEMS = 1_000_000
COMPARED_MODELS = 50
TUNING_TRIALS = 1_000
BODY_BYTES = 32 * 2**20
BODY_VALUES = 3_000_000
# The JSON parser's own bound.
BODY_DEPTH = 200
OBJECT_FIELDS = 2_000
FIELD_NAME_LENGTH = 2_000
UPLOAD_BYTES = 8 * 2**30
WAIT_SECONDS = 600
QUEUED_JOBS = 1_000
