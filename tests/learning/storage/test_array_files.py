import numpy as np
import pytest
import safetensors.numpy

from learning.storage import array_files
from learning.storage.array_files import DamagedFileError

ARRAYS = {
    "matrix": np.arange(6, dtype=np.float32).reshape(2, 3).T,
    "scalar": np.array(0.5),
    "none": np.zeros((3, 0), np.int64),
}
NOTES = {"method": "dpl"}


def assert_same(arrays):
    assert arrays.keys() == ARRAYS.keys()
    for name, array in ARRAYS.items():
        np.testing.assert_array_equal(arrays[name], array, strict=True)


def test_arrays_and_notes_come_back_as_they_were(tmp_path):
    array_files.save(tmp_path / "file", ARRAYS, NOTES)
    arrays, notes = array_files.load_with_notes(tmp_path / "file")
    assert_same(arrays)
    assert notes == NOTES


def test_no_flipped_bit_is_ever_read_as_a_number(tmp_path):
    path = tmp_path / "file"
    array_files.save(path, ARRAYS, NOTES)
    intact = path.read_bytes()
    whole = int.from_bytes(intact)
    for bit in range(8 * len(intact)):
        path.write_bytes((whole ^ 1 << bit).to_bytes(len(intact)))
        with pytest.raises(DamagedFileError):
            array_files.load(path)


def test_a_file_without_a_checksum_is_refused(tmp_path):
    safetensors.numpy.save_file({"scalar": ARRAYS["scalar"]}, tmp_path / "file")
    with pytest.raises(DamagedFileError):
        array_files.load(tmp_path / "file")


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(DamagedFileError, match="absent is missing or damaged"):
        array_files.load(tmp_path / "absent")
