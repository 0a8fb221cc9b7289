import shlex

import pytest

from annotator.base.terminal import command_line


@pytest.mark.parametrize(
    ("word", "typed"),
    [
        (r"C:\Python\python.exe", r"C:\Python\python.exe"),
        (r"C:\My Files", r'"C:\My Files"'),
        ("D:\\a b\\", '"D:\\a b\\\\"'),
        ("R&D", '"R&D"'),
        ('a "b" | c', '"a ""b"" | c"'),
    ],
)
def test_a_word_of_a_command_is_quoted_for_the_systems_shell(word, typed):
    assert command_line(["run", word], "win32") == f"run {typed}"
    assert shlex.split(command_line(["run", word], "linux")) == ["run", word]
