from pathlib import Path

import pytest

from learning.atomic import atomic_folder, atomic_write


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


def test_a_folder_that_cannot_take_its_name_leaves_the_old_one(tmp_path, monkeypatch):
    path, rename = tmp_path / "export", Path.rename
    with atomic_folder(path) as folder:
        (folder / "old").touch()

    def refuse_the_new(source, target):
        if (source / "new").exists():
            raise PermissionError("Access is denied")
        return rename(source, target)

    monkeypatch.setattr(Path, "rename", refuse_the_new)
    with pytest.raises(PermissionError), atomic_folder(path) as folder:
        (folder / "new").touch()
    assert sorted(tmp_path.rglob("*")) == [path, path / "old"]
