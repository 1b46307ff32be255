import pytest

from app.errors import InvalidInputError
from app.files.options import ImportOptions
from app.files.staging import stage

HEADER = "user,item,rating,timestamp\n"
GOOD = "".join(f"u{n % 3},i{n},{n % 5 + 1},\n" for n in range(30))

FAULTS = {
    ",x,1,": "the user is missing",
    "a,x,,": "the rating is missing",
    "a,x,NaN,": 'the rating "NaN" is not a number',
    "a,x,1_0,": 'the rating "1_0" is not a number',
    "a,x,inf,": 'the rating "inf" is past the limit of 1e+12',
    "a,x,2798,": 'the rating "2798" is outside the scale 1..5',
    "a,x,1,2024-02-30": "is not a known form of date",
    "a,x,1,1850-01-01": "is not between 1900 and 2200",
    "a\0,x,1,": "the user holds a NUL character",
    "a" * 257 + ",x,1,": "the user is longer than 256 characters",
    "a,x": "the row has 2 cells, not 4",
    "a,x,4,5,1704067200": "the row has 5 cells, not 4",
    HEADER.strip(): "the row repeats the header",
    "Total,30,3,": "the row holds totals",
}


def test_every_row_is_accepted_or_rejected_with_its_line_and_cause(read):
    imported = read(HEADER + GOOD + "\n".join(FAULTS), scale=(1, 5))
    report = imported.report
    assert (report.rows, report.accepted, report.rejected) == (30 + len(FAULTS), 30, len(FAULTS))
    assert len(imported.rows) == 30
    pairs = zip(imported.rejects, FAULTS.items(), strict=True)
    for line, (reject, (text, cause)) in enumerate(pairs, start=32):
        assert (reject["line"], reject["text"]) == (str(line), text)
        assert cause in reject["cause"]


def test_the_first_rejects_are_shown_and_all_are_written_as_text(read):
    imported = read(HEADER + GOOD + "=1+1,x,bad,\n" * 25)
    assert len(imported.problems) == 20
    assert [reject["text"] for reject in imported.rejects] == ["'=1+1,x,bad,"] * 25


def test_a_file_of_mostly_rejects_is_refused(read):
    with pytest.raises(InvalidInputError, match=r'2 of 3 rows.*line 3: the rating "bad"'):
        read(HEADER + "a,x,1,\nb,x,bad,\nc,x,bad,\n")


def test_the_report_has_findings_on_the_ratings(read):
    findings = read(HEADER + GOOD + "u0,i0,660,2199-01-01\n").findings
    assert "Duplicate pairs: 1 rating " in findings
    assert "such as 660" in findings
    assert "future: 1 row" in findings
    assert "Too few" not in findings
    assert "Too few" in read(HEADER + "a,x,1,\nb,x,2,\n").findings


def test_identical_events_get_distinct_ids_that_do_not_depend_on_other_rows(read):
    twice = "ann,tea,view\n" * 2
    ids = [row[-1] for row in read("user,item,type\n" + twice, kind="events").rows]
    longer = read("user,item,type\nbob,tea,view\n" + twice, kind="events")
    assert len(set(ids)) == 2
    assert [row[-1] for row in longer.rows[1:]] == ids


def test_an_event_value_defaults_to_one_and_is_never_negative(read):
    imported = read("user,item,quantity\na,x,\nb,x,-2\n", kind="events")
    assert imported.rows[0][2:4] == ("event", 1)
    assert imported.problems == [(3, 'the value "-2" is negative')]


@pytest.fixture
def staged(tmp_path_factory):
    upload = tmp_path_factory.mktemp("upload") / "it's [a] file"
    upload.write_text(HEADER + GOOD + GOOD)
    return lambda **arguments: stage(
        upload, ImportOptions(), scratch=tmp_path_factory.mktemp("scratch"), **arguments
    )


def test_a_second_staging_resumes_with_the_same_batches(staged):
    with staged() as first, staged() as second:
        batches = list(first.batches(7))
        assert list(second.batches(7, skip=4)) == batches[4:]
    rows = [row for b in batches for row in zip(b.users, b.items, b.positions, strict=True)]
    assert rows == sorted(rows)
    assert sorted(position for *_, position in rows) == list(range(2, 62))


@pytest.mark.parametrize(
    ("head", "row", "joint", "tail"),
    [
        ("user,item,value,timestamp\n", "%d,7,1.0,978300760", "\n", ""),
        ("", '{"user":%d,"item":7,"value":1.0,"timestamp":978300760}', "\n", ""),
        ('{"data":[', '{"user":%d,"item":7,"value":1.0}', ",", "]}"),
    ],
    ids=["csv", "jsonl", "wrapped"],
)
def test_rows_keep_their_order_when_several_threads_check_them(read, head, row, joint, tail):
    # DuckDB gives each thread 122,880 rows at a time.
    users = range(260_000)
    imported = read(
        head + joint.join(row % user for user in users) + tail, kind="events", size=10**5
    )
    misplaced = sum(found[0] != str(user) for found, user in zip(imported.rows, users, strict=True))
    assert misplaced == 0


def test_progress_rises_to_one_and_can_cancel(staged):
    shares = []
    with staged(on_progress=shares.append):
        assert shares == sorted(shares)
        assert 0 < shares[0] < shares[-1] == 1

    def cancel(share):
        raise InterruptedError

    with pytest.raises(InterruptedError), staged(on_progress=cancel):
        pass


@pytest.mark.parametrize("mark", [";", "\t"])
def test_a_formula_inside_a_reject_stays_text(read, mark):
    content = "user;item;rating\na;x;4\nc;=1+1;five\n".replace(";", mark)
    assert read(content).rejects[0]["text"] == f"c{mark}'=1+1{mark}five"
