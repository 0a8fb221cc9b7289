from pathlib import Path

import pytest

from learning.storage.atomic import atomic_write, put_in_place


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


def test_a_folder_that_cannot_take_its_name_leaves_the_old_one_and_its_pair(tmp_path, monkeypatch):
    path, new, rename = tmp_path / "export", tmp_path / "new", Path.rename
    (path / "old").mkdir(parents=True)
    new.mkdir()
    manifest, new_manifest = tmp_path / "export.json", tmp_path / "new.json"
    manifest.write_text("old")
    new_manifest.write_text("new")

    def refuse_the_new(source, target):
        if source == new:
            raise PermissionError("Access is denied")
        return rename(source, target)

    monkeypatch.setattr(Path, "rename", refuse_the_new)
    with pytest.raises(PermissionError):
        put_in_place((new_manifest, manifest), (new, path))
    assert sorted(tmp_path.rglob("*")) == [path, path / "old", manifest, new, new_manifest]
    assert manifest.read_text() == "old"
