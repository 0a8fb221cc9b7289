"""Tars, the names in zips, and what an import passes over."""

import gzip
import io
import shutil
import struct
import tarfile
import zipfile
import zlib
from types import SimpleNamespace

import pytest
from sqlalchemy import select
from typer.testing import CliRunner

from annotator.api import Fivefold
from annotator.base.errors import FivefoldError
from annotator.cli import app
from annotator.intake.images import ImageReport, add_images, archives
from annotator.intake.images.for_prediction import read_pictures
from db.tables import ImageName
from tests.support.pictures import picture, write_pictures
from tests.support.zips import jpeg, zip_with_raw_names


def names(project):
    with project.read() as session:
        return set(session.scalars(select(ImageName.file)))


def tar(path, members, compression=""):
    """A member is bytes, or the type and the target of a link."""
    with tarfile.open(path, f"w:{compression}") as archive:
        for name, content in members.items():
            member = tarfile.TarInfo(name)
            if isinstance(content, tuple):
                (member.type, member.linkname), content = content, b""
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return path


def assert_refused(project, message, path, **options):
    with pytest.raises(FivefoldError, match=message):
        add_images(project, [path], **options)
    assert not names(project)


# Tars


@pytest.mark.parametrize(
    ("name", "compression"),
    [("a.tar", ""), ("a.tar.gz", "gz"), ("a.TGZ", ""), ("a.tar.bz2", "bz2"), ("a.txz", "xz")],
)
def test_a_tar_imports_like_its_folder(project, tmp_path, name, compression):
    members = {
        "./b/雪.jpg": jpeg(1),
        "b/._雪.jpg": b"x",
        "bare": jpeg(2),
        "b": (tarfile.DIRTYPE, ""),
    }
    path = tar(tmp_path / name, members, compression)
    assert add_images(project, [path]) == ImageReport(added=2)
    assert add_images(project, [path]) == ImageReport(known=2)
    assert names(project) == {"b/雪.jpg", "bare"}
    assert {read.file for read in read_pictures([path], pytest.fail)} == names(project)


def test_a_compressed_tar_is_decompressed_once(project, tmp_path, monkeypatch):
    path = tar(tmp_path / "a.tar.gz", {f"{9 - n}.jpg": jpeg(n) for n in range(9)}, "gz")
    size, sizes, read = len(gzip.decompress(path.read_bytes())), [], gzip._GzipReader.read

    def counting(*arguments):
        sizes.append(len(data := read(*arguments)))
        return data

    monkeypatch.setattr(gzip._GzipReader, "read", counting)
    assert (add_images(project, [path]).added, sum(sizes)) == (9, size)


def test_a_tar_that_was_packed_again_is_read_again(project, tmp_path):
    for number in (1, 2):  # of one name, size and time
        picture(number).save(content := io.BytesIO(), "BMP")
        report = add_images(project, [tar(tmp_path / "a.tar", {"1.bmp": content.getvalue()})])
    assert "other images already have 1 of its names" in report.problems[0]


def test_links_and_names_that_leave_a_tar_are_refused(project, tmp_path):
    [outside] = write_pictures(tmp_path / "outside", 1, seed=5)
    members = dict.fromkeys(["../up.jpg", str(tmp_path / "up.jpg"), "good.jpg"], jpeg(1))
    members["soft.jpg"] = tarfile.SYMTYPE, str(outside)
    members["hard.jpg"] = tarfile.LNKTYPE, "good.jpg"
    members["pipe.jpg"] = tarfile.FIFOTYPE, ""
    report = add_images(project, [tar(tmp_path / "a.tar", members)])
    causes = ["points outside"] * 2 + ["is a link"] * 3
    assert all(cause in line for cause, line in zip(causes, report.problems, strict=True))
    assert names(project) == {"good.jpg"}
    assert not list(tmp_path.rglob("up.jpg"))


def test_a_tar_past_a_limit_stops_the_import(project, tmp_path, monkeypatch):
    bomb = tar(tmp_path / "bomb.tgz", {"1.bmp": bytes(5_000_000)}, "gz")
    assert_refused(project, "more than 100 times its size", bomb)
    assert_refused(project, "is not a tar", tar(tmp_path / "long.tar", {"a" * 2**21: b""}))
    path = tar(tmp_path / "a.tgz", {"1.jpg": jpeg(1), "2.jpg": jpeg(2) * 9}, "gz")
    assert_refused(project, "cannot be linked", path, link=True)
    with monkeypatch.context() as patch:
        patch.setattr(archives, "MAX_MEMBERS", 1)
        assert_refused(project, "can hold 1 at most", path)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=100))
    assert_refused(project, "0 MB free", path)


def test_a_damaged_tar_is_never_imported_in_part(project, tmp_path):
    members = {"1.jpg": jpeg(1), "2.jpg": jpeg(2)}
    whole = tar(tmp_path / "a.tar", members).read_bytes()
    second = whole.index(b"2.jpg")
    for content in [
        b"<html>",
        whole[: second + 600],
        whole[:second],
        whole.replace(b"2.jpg", b"3.jpg"),
        whole + whole,
        gzip.compress(whole)[:-20],
    ]:
        (tmp_path / "a.tar").write_bytes(content)
        assert_refused(project, "is not a tar, or is damaged", tmp_path / "a.tar")


# Names in zips


@pytest.mark.parametrize(
    ("name", "encoding"),
    [
        ("晴天/图片1.jpg", "gbk"),
        ("图片1.jpg", "gbk"),  # which is valid UTF-8 too
        ("写真/表1.jpg", "cp932"),  # with the byte of a backslash
        ("São João.jpg", "cp850"),
    ],
)
def test_a_zip_that_does_not_say_its_encoding_asks_for_it(project, tmp_path, name, encoding):
    path = zip_with_raw_names(tmp_path / "a.zip", name.encode(encoding), b"plain.jpg")
    assert_refused(project, f'"{name}" in {encoding}.*--zip-encoding', path)
    add_images(project, [path], zip_encoding=encoding)
    assert names(project) == {name, "plain.jpg"}


def test_the_unicode_path_field_is_used_unless_the_name_has_changed_since(project, tmp_path):
    raw = "晴天/1.jpg".encode("gbk")
    field = b"\1" + struct.pack("<I", zlib.crc32(raw)) + "晴天/1.jpg".encode()
    extra = struct.pack("<HH4xHH", 0xCAFE, 4, 0x7075, len(field)) + field
    add_images(project, [zip_with_raw_names(tmp_path / "a.zip", raw, b"renamed.jpg", extra=extra)])
    assert names(project) == {"晴天/1.jpg", "renamed.jpg"}


def test_only_the_names_of_images_need_an_encoding(project, tmp_path):
    path = zip_with_raw_names(tmp_path / "a.zip", "说明.txt".encode("gbk"), b"1.jpg")
    assert add_images(project, [path]) == ImageReport(added=1)


def test_an_encoding_leaves_utf8_alone_and_must_fit_the_rest(project, tmp_path):
    path = zip_with_raw_names(tmp_path / "a.zip", "São João.jpg".encode("cp850"))
    assert_refused(project, "is not in utf-8", path, zip_encoding="utf-8")
    for nonsense in ("klingon", "utf-16", "rot13"):
        assert_refused(project, "is not an encoding", path, zip_encoding=nonsense)
    from_a_mac = zip_with_raw_names(tmp_path / "b.zip", "雪.jpg".encode())
    add_images(project, [path, from_a_mac], zip_encoding="cp850")
    assert names(project) == {"São João.jpg", "雪.jpg"}


def test_the_command_and_the_python_api_take_the_encoding(project, tmp_path):
    path = zip_with_raw_names(tmp_path / "a.zip", "晴.jpg".encode("gbk"))
    options = ["--zip-encoding", "gbk", "--project", str(project.folder)]
    assert CliRunner().invoke(app, ["add-images", str(path), *options]).exit_code == 0
    with Fivefold.open(project.folder) as opened:
        opened.add_images(path, prefix="again", zip_encoding="GBK")
    assert names(project) == {"晴.jpg", "again/晴.jpg"}


# What is passed over


@pytest.mark.parametrize("packed", [None, "zip", "gztar"])
def test_images_with_odd_endings_come_in_and_other_files_are_counted(project, tmp_path, packed):
    odd = ["post.jpg_large", "IMG 2024.03.04", "photo.jpg?width=900", "view.php"]
    others = ["1.mp4", "2.MP4", "labels.csv", "half.jpg.part", "data"]
    path = tmp_path / "photos"
    path.mkdir()
    for number, name in enumerate(odd + others):
        (path / name).write_bytes(jpeg(number) if "jpg" in name or name in odd else b"BM x")
    (path / "data").write_text("1,2")
    with zipfile.ZipFile(path / "train.zip", "w") as inner:
        inner.writestr("1.jpg", jpeg(9))
    if packed:
        path = tmp_path / shutil.make_archive(path, packed, path)

    report = add_images(project, [path])

    assert (names(project), report.problems) == (set(odd), [])
    [note] = report.notes
    assert note.startswith(f"Passed over 6 files in {path}: 2 .mp4, ")
    assert all(f"1 {it}" in note for it in (".csv", ".part", ".zip", "without a suffix"))
    assert '"train.zip"' in note


def test_a_named_path_that_gives_nothing_is_a_problem(project, tmp_path):
    [photo] = write_pictures(tmp_path / "photos", 1)
    (tmp_path / "empty").mkdir()
    for name in ("more.7z", "notes.txt"):
        (tmp_path / name).write_text("x")
    nothing = [tmp_path / name for name in ("empty", "more.7z", "notes.txt")]
    nothing.append(tar(tmp_path / "films.tar", {"1.mp4": b"x"}))

    report = add_images(project, [photo, *nothing])

    assert (report.added, len(report.problems)) == (1, 4)
    assert all(any(path.name in line for line in report.problems) for path in nothing)
    with pytest.raises(FivefoldError, match=r"There is no JPEG.*1 \.mp4"):
        add_images(project, [nothing[-1]])
