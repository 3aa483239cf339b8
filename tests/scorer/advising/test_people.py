"""`scorer users` and `scorer grants`, run by an owner who is no superuser."""

import pytest
from psycopg.errors import InsufficientPrivilege

from scorer.errors import ScorerError


def seen_by(campus, person):
    """How many students a login sees."""
    try:
        return campus.query("SELECT count(*) FROM student_risk.students", url=campus.url_of(*person))[0][0]
    except InsufficientPrivilege:
        return 0


def refusal(campus, *arguments):
    result = campus.cli(*arguments)
    assert result.exit_code == 1, result
    return result.stderr


def test_a_person_is_added_changed_reset_and_removed(campus):
    assert campus.people() == {"ana": "not added", "bo": "not added"}
    ana = login, _ = campus.add("ana", "adviser", "--email", "ana@example.edu")
    assert seen_by(campus, ana) == 100
    campus.cli.ok("users", "change", login, "--role", "Registrar")
    assert seen_by(campus, ana) == 200
    assert "ana@example.edu" in campus.cli.ok("users", "list")

    reset = login, campus.cli.ok("users", "reset", login).split()[-1]
    assert seen_by(campus, reset) == 200
    with pytest.raises(ScorerError, match="password"):
        seen_by(campus, ana)

    assert "another adviser: 100" in campus.cli.ok("users", "remove", login)
    assert campus.people()["ana"] == "removed"
    with pytest.raises(ScorerError, match="not permitted to log in"):
        seen_by(campus, reset)
    assert "has a role" in refusal(campus, "users", "reset", login)

    back = campus.add("ana", "adviser")
    assert back != reset and seen_by(campus, back) == 100
    assert campus.people() == {"ana": "adviser active", "bo": "not added"}


def test_a_new_role_takes_the_place_of_the_old_under_any_prefix(campus):
    jo = login, _ = campus.add("jo", "registrar")
    assert "bi role in place of registrar" in campus.cli.ok("grants", "--bi", login)
    assert seen_by(campus, jo) == 0
    campus.cli.ok("grants", "--prefix", f"{campus.prefix}-2", "--registrar", login)
    assert seen_by(campus, jo) == 200
    campus.cli.ok("grants", "--bi", login)
    assert seen_by(campus, jo) == 0
    assert "one role" in refusal(campus, "grants", "--bi", login, "--registrar", login)


def test_a_change_that_would_not_take_effect_is_refused(campus):
    jo = login, _ = campus.add("jo", "registrar")
    office = campus.login("office")
    campus.query("CREATE ROLE {} IN ROLE {} ROLE {}", office, f"{campus.prefix}_registrar", login)
    for change in (["users", "remove", login], ["grants", "--bi", login]):
        assert "would still see more" in refusal(campus, *change)
    assert seen_by(campus, jo) == 200 and campus.people()["jo"] == "registrar active"


def test_removal_is_true_when_a_dba_gave_the_role(campus):
    """From Postgres 16 on, the owner cannot revoke that grant, and is only warned."""
    jo = login, _ = campus.add("jo", "bi")
    campus.query("GRANT {} TO {}", f"{campus.prefix}_registrar", login, url=campus.admin_url)
    removed = campus.cli("users", "remove", login).exit_code == 0
    campus.query("ALTER ROLE {} LOGIN", login)
    assert seen_by(campus, jo) == (0 if removed else 200)


@pytest.mark.parametrize("leaving", ["REVOKE {0} FROM {1}", "ALTER ROLE {1} NOLOGIN", "DROP ROLE {1}"])
def test_all_advisers_leaves_a_leaver_out_and_names_whom_it_lets_in(campus, leaving):
    ana, _ = campus.add("ana", "adviser")
    campus.query(leaving, f"{campus.prefix}_adviser", ana)
    campus.query("CREATE ROLE {} LOGIN", campus.login("bo"))
    said = campus.cli.ok("grants", "--all-advisers")
    assert f"{campus.login('bo')} now has the adviser role" in said and f"still out: {ana}" in said
    assert campus.people()["bo"] == "adviser active"
    assert campus.people()["ana"] in ("removed", "adviser disabled")


def test_all_advisers_does_not_demote_a_registrar_with_a_caseload(campus):
    campus.add("ana", "registrar")
    campus.cli.ok("grants", "--all-advisers", "--domain", "example.edu")
    assert campus.people() == {"ana": "registrar active", "bo": "adviser active"}
    assert f"{campus.login('bo')}@example.edu" in campus.cli.ok("users")


def test_a_login_with_another_use_is_removed_but_not_disabled(campus):
    jo = login, _ = campus.add("jo", "registrar")
    campus.query("CREATE ROLE {} ROLE {}", campus.login("payroll"), login)
    campus.cli.ok("users", "remove", login)
    assert seen_by(campus, jo) == 0


def test_mistakes_are_named_and_change_nothing(campus, databases):
    jo, _ = campus.add("jo", "bi", "--email", "jo@example.edu")
    add = ["users", "add", campus.login("al"), "--role", "bi", "--email"]
    assert "not a mail address" in refusal(campus, *add, "al@example.edu\nBcc: x")
    assert "already the address" in refusal(campus, *add, "JO@example.edu")
    assert f'Did you mean "{jo}"' in refusal(campus, "users", "remove", jo.upper())
    assert "has a role" in refusal(campus, "users", "reset", databases.owner)
    assert "name of a role" in refusal(
        campus, "users", "add", f"{campus.prefix}_adviser", "--role", "registrar"
    )
    assert "rights of its own" in refusal(campus, "grants", "--web", jo)
    assert set(campus.people()) == {"ana", "bo", "jo"}


def test_a_leaver_cannot_come_back_to_an_address_that_has_been_given_away(campus):
    amy, _ = campus.add("amy", "bi", "--email", "a@example.edu")
    campus.cli.ok("users", "remove", amy)
    alan, _ = campus.add("alan", "bi", "--email", "A@example.edu")
    assert f"already the address of {alan}" in refusal(campus, "users", "add", amy, "--role", "bi")
    campus.add("amy", "bi", "--email", "amy@example.edu")


def test_an_adviser_who_cannot_be_a_login_is_named_and_keeps_nobody_else_out(campus):
    spaced = campus.login("Mary Jones")
    for number, adviser in (("0000001", "none"), ("0000003", spaced)):
        campus.query(f"UPDATE scorer.advisers SET adviser = '{adviser}' WHERE student_id = '{number}'")
    said = campus.cli.ok("grants", "--all-advisers", "--domain", "example.edu")
    assert "none was not let in" in said and f"{spaced} has no mail address" in said
    assert "Add --all-advisers" not in said
    assert campus.people().items() >= {"ana": "adviser active", "bo": "adviser active"}.items()
