import gzip
import io
import tarfile
import zipfile

import pytest

from app import limits
from app.errors import InvalidInputError, TooLargeError
from app.files import unpacking
from app.files.options import ImportOptions
from app.files.staging import stage

RATINGS = "userId,movieId,rating\n1,10,4.5\n"
ROWS = [("1", "10", 4.5, None)]


def zipped(members):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in members.items():
            archive.writestr(name, text)
    return content.getvalue()


def gzipped(text):
    return gzip.compress(text.encode())


def test_gzip_and_a_zip_of_one_file(read):
    assert read(gzipped(RATINGS)).rows == ROWS
    assert read(zipped({"any.txt": RATINGS, "__MACOSX/._any.txt": "\0"})).rows == ROWS


@pytest.mark.parametrize(
    "members",
    [
        {"ratings.csv": RATINGS, "movies.csv": "movieId,title\n10,Up\n", "tags.csv": ""},
        {"ratings.dat": "1::10::4.5\n", "movies.dat": "10::Up::\n", "users.dat": ""},
        {"u.data": "1\t10\t4.5\n", "u.item": "10|Up|01-Jan-1995||url|0|1\n", "u1.base": ""},
    ],
)
def test_a_movielens_zip_gives_ratings_and_titles(read, members):
    imported = read(zipped({"ml/README": "", **{f"ml/{n}": text for n, text in members.items()}}))
    ratings, titles, unread = (f"ml/{name}" for name in members)
    assert imported.rows == ROWS
    assert imported.items == [{"item": "10", "title": "Up"}]
    assert list(imported.report.members) == [ratings, titles]
    assert f"not read: {unread}." in imported.findings


def test_an_unclear_zip_is_settled_by_the_option(read):
    content = zipped({"a.csv": RATINGS, "b.csv": "x"})
    with pytest.raises(InvalidInputError, match=r"member=.*a\.csv, b\.csv"):
        read(content)
    assert read(content, member="a.csv").rows == ROWS


@pytest.mark.parametrize("pack", [gzipped, lambda text: zipped({"ratings.csv": text})])
class TestEitherArchive:
    def test_is_refused_past_the_upload_limit(self, read, pack, monkeypatch):
        monkeypatch.setattr(limits, "UPLOAD_BYTES", 2**20)
        with pytest.raises(TooLargeError, match="1 MiB"):
            read(pack("0" * 2**21))

    def test_is_refused_where_it_expands_like_a_bomb(self, read, pack, monkeypatch):
        monkeypatch.setattr(unpacking, "_ANY_EXPANSION_BYTES", 2**20)
        with pytest.raises(TooLargeError):
            read(pack("0" * 2**21))

    def test_is_refused_when_cut_short(self, read, pack):
        with pytest.raises(InvalidInputError, match="cut short"):
            read(pack(RATINGS)[:-10])


def test_a_zip_with_a_password_is_refused(read):
    content = bytearray(zipped({"ratings.csv": RATINGS}))
    content[content.index(b"PK\x01\x02") + 8] |= 1  # the directory's "encrypted" flag
    with pytest.raises(InvalidInputError, match="password"):
        read(bytes(content))


def test_a_tar_is_refused(read):
    content = io.BytesIO()
    with tarfile.open(fileobj=content, mode="w:gz") as archive:
        archive.addfile(tarfile.TarInfo("ratings.csv"))
    with pytest.raises(InvalidInputError, match="format cannot be read"):
        read(content.getvalue())


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("order_items.csv", "id,order_id,product_id,customer_email\n1,9,10,a@b.c\n", "of users"),
        ("watched_movies.csv", "user,movie,title\n1,10,Up\n", "of users"),
        ("user_items.csv", "1,10\n2,10\n", "no column of titles"),
        ("order_items.csv", "id,product_id\n1,10\n", "no column of titles"),
        ("products.csv", "code,title\n10,Tea\n", "item_column="),
        ("products.csv", "id,title\n,Tea\n", "the item is missing"),
        ("products.zip", zipped({"a": ""}), "zip inside a zip"),
    ],
    ids=range(7),
)
def test_a_companion_that_is_no_readable_catalogue_is_a_finding(read, name, content, cause):
    imported = read(zipped({"ratings.csv": RATINGS, name: content}))
    assert (imported.rows, imported.items, imported.report.rows) == (ROWS, [], 1)
    assert cause in imported.findings
    assert f"member={name} and kind=items" in imported.findings
    assert f"not read: {name}." in imported.findings


def test_the_catalogue_is_found_beside_order_lines(read):
    members = {"ratings.csv": RATINGS, "order_items.csv": "", "products.csv": "id,name\n10,Up\n"}
    assert read(zipped(members)).items == [{"item": "10", "title": "Up"}]


def test_a_catalogue_has_batches_of_its_own_size(tmp_path):
    upload = tmp_path / "upload"
    upload.write_bytes(zipped({"ratings.csv": RATINGS, "items.csv": "id,name\n1,a\n2,b\n3,c\n"}))
    with stage(upload, ImportOptions(), scratch=tmp_path) as staged:
        batches = list(staged.batches(10, item_size=2))
        assert [len(batch) for batch in batches[1:]] == [2, 1]
        assert staged.count_batches(10, item_size=2) == 3
        assert list(staged.batches(10, skip=2, item_size=2)) == batches[2:]
