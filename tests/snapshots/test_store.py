import gc
import json
import weakref

import numba
import numpy as np
import pytest

from app.data.feedback import NO_FEEDBACK, RECORD
from app.data.storable import storable
from app.errors import SnapshotError
from app.snapshots import store
from app.snapshots.shelf import Shelf
from tests.support.generated import feedback


@storable
class Parcel:
    parts: tuple
    label: dict


@pytest.fixture
def folder(tmp_path):
    large = np.arange(100_000, dtype=np.float32)
    inner = Parcel((large, np.zeros((0, 3))), {})
    store.save(Parcel((inner, large, np.float32(0.5), None), {"é": [1]}), tmp_path / "one")
    return tmp_path / "one"


def test_a_value_comes_back_whole_with_shared_arrays_stored_once(folder):
    parcel = store.load(folder)
    inner, large, half, nothing = parcel.parts
    assert (half, nothing, parcel.label) == (0.5, None, {"é": [1]})
    assert inner.parts[0] is large
    assert inner.parts[1].shape == (0, 3)
    np.testing.assert_array_equal(large, np.arange(100_000))
    assert sorted(path.name for path in folder.iterdir()) == ["0.npy", "1.npy", "manifest.json"]


def test_saving_keeps_no_hold_on_the_arrays(tmp_path):
    array = np.ones(3)
    watch = weakref.ref(array)
    gc.disable()
    try:
        store.save(Parcel((array,), {}), tmp_path / "one")
        del array
        assert watch() is None
    finally:
        gc.enable()


def test_spilled_blocks_suit_the_kernels_and_leave_no_file(tmp_path):
    rows, shelf = feedback([1, 2, 3], [1, 1, 1], [3, 4, 5]), Shelf(tmp_path)
    joined = shelf.spill([rows[:1], rows[:0], rows[1:]], RECORD)
    assert (joined.tobytes(), numba.typeof(joined)) == (rows.tobytes(), numba.typeof(rows))
    assert len(shelf.spill([], RECORD)) == 0
    assert list(tmp_path.iterdir()) == []


def test_a_mapped_array_suits_the_kernels_and_never_writes_through(folder):
    large = store.load(folder).parts[1]
    assert large.ctypes.data % 64 == 0
    large[0] = 7
    assert store.load(folder).parts[1][0] == 0


@pytest.mark.parametrize("size", [3, 100_000])
def test_records_come_back_as_the_type_that_kernels_are_compiled_for(tmp_path, size):
    store.save(Parcel((np.zeros(size, RECORD),), {}), tmp_path / "rows")
    assert numba.typeof(store.load(tmp_path / "rows").parts[0]) == numba.typeof(NO_FEEDBACK)


def flip_a_bit(folder):
    content = bytearray((folder / "0.npy").read_bytes())
    content[5_000] ^= 1
    (folder / "0.npy").write_bytes(content)


def rewrite_manifest(**changes):
    def rewrite(folder):
        path = folder / "manifest.json"
        path.write_text(json.dumps(json.loads(path.read_text()) | changes))

    return rewrite


def with_root(name):
    root = {"class": name, "fields": {}}
    return rewrite_manifest(root=root, root_checksum=store.tree_checksum(root))


@pytest.mark.parametrize(
    "damage",
    [
        flip_a_bit,
        lambda folder: (folder / "1.npy").unlink(),
        lambda folder: (folder / "manifest.json").write_text("{"),
        rewrite_manifest(format=store.FORMAT + 1),
        with_root("pathlib.Path"),
        with_root("app.data.interactions.Index"),
    ],
)
def test_a_damaged_or_foreign_snapshot_is_refused(folder, damage):
    damage(folder)
    with pytest.raises(SnapshotError, match="cannot be read"):
        store.load(folder)


def test_a_failed_save_leaves_nothing(tmp_path):
    with pytest.raises(TypeError):
        store.save(Parcel((np.ones(3), object()), {}), tmp_path / "one")
    assert list(tmp_path.iterdir()) == []
