import pytest

from annotator.base.errors import FivefoldError
from annotator.cli.project import init
from annotator.project import Project


def test_a_project_starts_with_the_method_that_it_is_given(tmp_path):
    with pytest.raises(FivefoldError, match=r'"method" cannot be .magic'):
        init(tmp_path, backbone="fast", method="magic")
    init(tmp_path, backbone="fast", method="dpl")
    with Project.open(tmp_path) as project:
        assert project.settings().method == "dpl"
