from annotator.exports.packing import Packer
from annotator.project.locks import Lock


def test_one_server_does_not_delete_the_zip_that_another_is_packing(project):
    packer = Packer(project)
    packer.path.parent.mkdir(parents=True)
    with project.lock(Lock.PACKING):
        packer.discard()
        assert packer.path.parent.exists()
    packer.discard()
    assert not packer.path.parent.exists()
