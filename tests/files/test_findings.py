import pytest

from app.files.findings import FeedbackSummary, describe_findings

STARS = {1: 60, 2: 110, 3: 260, 4: 350, 5: 220}


def findings(counts):
    return describe_findings(FeedbackSummary(sum(counts.values()), 0, counts))


@pytest.mark.parametrize(
    "counts", [{}, STARS, {0: 30, **STARS}, {0: 700, 1: 300}, {-10: 20, 0: 60, 10: 20}, {3: 1}]
)
def test_ordinary_ratings_give_no_finding(counts):
    assert findings(counts) == []


@pytest.mark.parametrize(
    ("counts", "words"),
    [
        ({**STARS, 2798: 1}, "1 rating, such as 2798, where most lie between 1 and 5"),
        ({1: 95, 660: 5}, "5 ratings, such as 660"),
        ({**STARS, -99: 3}, "such as -99"),
        ({0: 1000, **STARS}, '50% of the ratings are 0, which looks like "not rated"'),
    ],
)
def test_odd_ratings_are_described(counts, words):
    (finding,) = findings(counts)
    assert words in finding
