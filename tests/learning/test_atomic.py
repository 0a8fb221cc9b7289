import pytest

from learning.atomic import atomic_write


def test_a_write_that_fails_leaves_the_old_file_and_nothing_else(tmp_path):
    path = tmp_path / "model"
    path.write_bytes(b"old")

    def fail_halfway():
        with atomic_write(path) as file:
            file.write(b"ne")
            raise OSError("No space left on device")

    with pytest.raises(OSError, match="No space"):
        fail_halfway()
    assert list(tmp_path.iterdir()) == [path]
    assert path.read_bytes() == b"old"
