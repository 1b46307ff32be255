"""Plain words on what looks wrong in a set of ratings or events."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import accumulate

_ROWS_TO_PERSONALISE = 3
_STRAY_SHARE = 0.05
# A stray lies this many times the width of the other ratings' range outside that range.
_STRAY_DISTANCE = 3
_UNRATED_SHARE = 0.1


@dataclass(frozen=True)
class FeedbackSummary:
    """Counts over ratings, events or both."""

    rows: int
    users: int
    rating_counts: Mapping[float, int] = field(default_factory=dict)  # rating -> rows
    future_timestamps: int = 0
    duplicate_pairs: int = 0  # ratings of a user and item beyond their first


def describe_findings(summary: FeedbackSummary) -> list[str]:
    findings = [*_stray_ratings(summary.rating_counts), *_unrated_zeros(summary.rating_counts)]
    if summary.duplicate_pairs:
        findings.append(
            f"Duplicate pairs: {counted(summary.duplicate_pairs, 'rating')} for a user and item "
            "that already had one. Each pair keeps its latest rating."
        )
    if summary.future_timestamps:
        findings.append(
            f"Timestamps in the future: {counted(summary.future_timestamps, 'row')}. "
            "Check the unit, and the order of day and month."
        )
    if summary.rows < _ROWS_TO_PERSONALISE * summary.users:
        findings.append(
            f"Too few rows per user to personalise well: {summary.rows / summary.users:.1f} on "
            "average. Most users will get lists of popular items."
        )
    return findings


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def _stray_ratings(counts: Mapping[float, int]) -> Iterator[str]:
    if not counts:
        return
    ratings = sorted(counts)
    # A small set has no share to spare, but one of its ratings can still be a stray.
    tail = max(1, _STRAY_SHARE * sum(counts.values()))
    low, high = (_first_past(tail, order, counts) for order in (ratings, ratings[::-1]))
    # Where nearly all ratings are equal, their size is the only yardstick.
    reach = _STRAY_DISTANCE * max(high - low, abs(high), abs(low), 1)
    strays = [rating for rating in ratings if not low - reach <= rating <= high + reach]
    if strays and low <= high:
        yield (
            f"Far outside the rest: {counted(sum(counts[stray] for stray in strays), 'rating')}, "
            f"such as {max(strays, key=abs):g}, where most lie between {low:g} and {high:g}. "
            "Set PENCHANT_SCALE to refuse such ratings."
        )


def _first_past(rows: float, ratings: list[float], counts: Mapping[float, int]) -> float:
    totals = zip(ratings, accumulate(counts[rating] for rating in ratings), strict=True)
    return next((rating for rating, total in totals if total > rows), ratings[-1])


def _unrated_zeros(counts: Mapping[float, int]) -> Iterator[str]:
    """A real lowest rating is rarely far more common than the one just above it."""
    zeros = counts.get(0, 0)
    others = sorted(rating for rating in counts if rating != 0)
    if len(others) < 2 or others[0] < 0:
        return
    share = zeros / sum(counts.values())
    if share >= _UNRATED_SHARE and zeros > 3 * counts[others[0]]:
        yield (
            f'{share:.0%} of the ratings are 0, which looks like "not rated". They count as the '
            "lowest rating; if they are not one, leave them out or import them as events."
        )
