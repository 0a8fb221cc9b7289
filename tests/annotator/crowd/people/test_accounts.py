import pytest

from annotator.base.errors import FivefoldError
from annotator.crowd.people import accounts


def sign_in(project, invitation):
    return accounts.sign_in(project, invitation.link.split("/")[-1])


def test_a_link_works_more_than_once(project):
    invitation = accounts.invite(project, "rater 1")
    cookies = [sign_in(project, invitation) for _ in range(2)]
    assert [accounts.signed_in(project, cookie).name for cookie in cookies] == ["rater 1"] * 2


@pytest.mark.parametrize(
    "end",
    [
        lambda project, user: accounts.invite(project, " RATER  1"),
        lambda project, user: accounts.revoke(project, user.id),
    ],
)
def test_a_new_link_or_a_revocation_ends_the_old_link_and_its_cookies(project, end):
    invitation = accounts.invite(project, "rater 1")
    cookie = sign_in(project, invitation)
    end(project, invitation.user)
    assert sign_in(project, invitation) is None
    assert accounts.signed_in(project, cookie) is None
    assert len(accounts.members(project)) == 1


@pytest.mark.sqlite_only
def test_no_secret_is_stored(project):
    invitation = accounts.invite(project, "a findable name")
    cookie = sign_in(project, invitation)
    stored = b"".join(path.read_bytes() for path in project.folder.glob("*.sqlite*"))
    assert b"a findable name" in stored
    assert cookie.encode() not in stored
    assert invitation.link.split("/")[-1].encode() not in stored


def test_an_admin_stays_one_with_a_new_link(project):
    accounts.invite(project, "admin", admin=True)
    assert accounts.invite(project, "admin").user.role == "admin"


@pytest.mark.parametrize(("admin", "role"), [(True, "admin"), (False, "rater")])
def test_a_revoked_admin_is_invited_again_only_with_a_role_that_was_chosen(project, admin, role):
    accounts.revoke(project, accounts.invite(project, "admin", admin=True).user.id)
    with pytest.raises(FivefoldError, match="--admin or --rater"):
        accounts.invite(project, "admin")
    with pytest.raises(FivefoldError, match="was an admin"):
        accounts.invite_newcomers(project, ["rater 1", "admin"], admin=False)
    assert [member.user.link_hash for member in accounts.members(project)] == [None]
    assert accounts.invite(project, "admin", admin=admin).user.role == role


@pytest.mark.both_databases
def test_a_person_keeps_their_newest_logins_and_a_flood_is_refused(project, pass_time, monkeypatch):
    monkeypatch.setattr(accounts, "MAX_LOGINS", 3)
    invitation, other = accounts.invite(project, "rater 1"), accounts.invite(project, "rater 2")
    cookies = [sign_in(project, other), *(sign_in(project, invitation) for _ in range(3))]
    with project.write(), pytest.raises(accounts.TooManyLoginsError):  # so it needs no write
        sign_in(project, invitation)
    pass_time(minutes=61)
    cookies += [sign_in(project, invitation) for _ in range(2)]
    working = [accounts.signed_in(project, cookie) is not None for cookie in cookies]
    assert working == [True, False, False, True, True, True]


def test_inviting_several_never_replaces_a_link_by_accident(project):
    first = accounts.invite(project, "rater 1")
    with pytest.raises(FivefoldError, match='"rater 1" is taken'):
        accounts.invite_newcomers(project, ["rater 2", "Rater 1"], admin=False)
    assert sign_in(project, first)
    assert len(accounts.members(project)) == 1


@pytest.mark.parametrize("name", [" ", "x" * 81, "\x1b[2J"])
def test_a_bad_name_is_refused(project, name):
    with pytest.raises(FivefoldError, match="name of a person"):
        accounts.invite(project, name)
