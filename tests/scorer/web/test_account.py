"""Signing out, being shut out and changing a password, as a browser shows them."""

import time

import pytest
from playwright.sync_api import expect

from scorer.web import sign_ins
from scorer.web.account import person_mark
from scorer.web.app import create_app
from tests.browsing import Visitor, csrf_token, listening, sign_in

STUDENT = "/student?id=0000001"
NOTE = "textarea[name=note]"


@pytest.fixture
def ana(campus):
    return campus.add("ana", "adviser")


@pytest.fixture
def address(campus):
    with listening(create_app(campus.url)) as address:
        yield address


@pytest.fixture
def context(chromium, address):
    with chromium.new_context(base_url=address) as context:
        yield context


def open_tab(context, path, person=None):
    page = context.new_page()
    page.goto(path)
    if person:
        sign_in(page, *person)
    return page


def expect_sign_in_alone(page):
    expect(page.get_by_role("heading", name="Sign in")).to_be_visible()
    assert page.url.endswith("/sign-in")
    assert not any(secret in page.content() for secret in ("0000001", "In hospital"))


def go_back(page):
    """Playwright's own waits for a load, which a restored page does not have."""
    page.evaluate("history.back()")
    page.wait_for_timeout(300)


def test_signing_out_works_from_an_older_tab(chromium, address, ana):
    with chromium.new_context(base_url=address, java_script_enabled=False) as context:
        older = open_tab(context, "/", ana)
        newer = open_tab(context, "/sign-in")
        sign_in(newer, *ana)
        older.get_by_role("button", name="Sign out").click()
        expect(older.get_by_text("You have signed out.")).to_be_visible()
        newer.reload()
        expect_sign_in_alone(newer)


def test_after_signing_out_neither_back_nor_another_tab_shows_anything(context, campus, ana):
    page = open_tab(context, "/students?search=0000001", ana)
    other = open_tab(context, STUDENT)
    other.locator(NOTE).fill("In hospital")
    page.goto(STUDENT)
    page.locator(NOTE).fill("In hospital")
    page.goto("/summary")
    page.get_by_role("button", name="Sign out").click()
    expect_sign_in_alone(other)
    for _ in range(3):
        go_back(page)
        expect_sign_in_alone(page)
    sign_in(page, *campus.add("rita", "registrar"))
    assert "search" not in page.url and "0000001" not in page.url


def test_the_next_person_cannot_go_back_to_the_last_ones_search(context, campus, ana):
    page = open_tab(context, "/students?search=0000001", ana)
    page.get_by_role("button", name="Sign out").click()
    sign_in(page, *campus.add("rita", "registrar"))
    page.evaluate("history.go(-2)")
    page.wait_for_timeout(500)
    expect(page.get_by_role("button", name="Sign out")).to_be_visible()
    assert "search" not in page.url


def test_one_who_is_shut_out_loses_their_open_pages(context, campus, ana):
    page = open_tab(context, STUDENT, ana)
    other = open_tab(context, STUDENT)
    other.locator(NOTE).fill("In hospital")
    page.goto("/summary")
    campus.cli.ok("users", "remove", ana[0])
    go_back(page)
    expect_sign_in_alone(page)
    expect_sign_in_alone(other)


def test_a_person_changes_their_password(context, campus, ana):
    login, old = ana
    page = open_tab(context, "/", ana)
    page.get_by_role("link", name="change your password").click()

    def change(*passwords):
        for name, password in zip(("old", "new", "again"), passwords, strict=True):
            page.locator(f"[name={name}]").fill(password)
        page.get_by_role("button", name="Change password").click()

    new = "três tigres 'tristes'"
    change("not the old one", new, new)
    expect(page.get_by_role("alert")).to_contain_text("not your current password")
    change(old, new, new + "!")
    expect(page.get_by_role("alert")).to_contain_text("differ")
    change(old, new, new)
    expect(page.get_by_role("status")).to_contain_text("Your password is changed")
    visitor = Visitor(create_app(campus.url))
    assert [visitor.sign_in(login, password).status_code for password in (old, new)] == [401, 303]
    assert visitor.post("/password", old=new, new="short", again="short").status_code == 422


def test_a_reset_ends_a_lockout(campus, ana):
    login, old = ana
    visitor = Visitor(create_app(campus.url))
    assert [visitor.sign_in(login, guess).status_code for guess in [*"abcde", old]] == [401] * 5 + [429]
    new = campus.cli.ok("users", "reset", login).split()[-1]
    assert visitor.sign_in(login, "f").status_code == 429
    assert visitor.sign_in(login, new).status_code == 303


def test_an_unsent_note_returns_to_its_author_alone(campus, ana, time_machine):
    time_machine.move_to(time.time())
    rita = campus.add("rita", "registrar")
    for returning, returned in ((ana, True), (rita, False)):
        visitor = Visitor(create_app(campus.url))
        visitor.sign_in(*ana)
        time_machine.shift(sign_ins.IDLE_SECONDS + 1)
        assert visitor.post(STUDENT, action="contact", note="In hospital").status_code == 401
        # Another tab reloads.
        visitor.get("/summary")
        assert (visitor.sign_in(*returning).location == STUDENT) == returned
        assert ("In hospital" in visitor.get(STUDENT).text) == returned


def test_an_older_tabs_form_works_for_the_same_person_alone(campus, ana):
    visitor = Visitor(create_app(campus.url))
    visitor.sign_in(*ana)
    form = {"csrf": csrf_token(visitor.get(STUDENT).text), "action": "contact", "note": "In hospital"}
    visitor.sign_in(*ana)
    assert visitor.client.post(STUDENT, data=form).status_code == 422
    visitor.sign_in(*campus.add("rita", "registrar"))
    response = visitor.client.post(STUDENT, data=form)
    assert response.status_code == 400 and "Sign out" in response.text and "In hospital" not in response.text


def test_notes_in_two_tabs_each_return_to_their_own_student(campus, ana):
    visitor, other = Visitor(create_app(campus.url)), "/student?id=0000003"
    visitor.sign_in(*ana)
    visitor.app.extensions["sign_ins"].memory.clear()
    for address, note in ((STUDENT, "In hospital"), (other, "Moving house")):
        assert visitor.post(address, action="contact", note=note).status_code == 401
    assert visitor.sign_in(*ana).location == STUDENT
    first = visitor.get(STUDENT).text
    assert "In hospital" in first and "Moving house" not in first and f'"{other}">Open it' in first
    second = visitor.get(f"{other}&back=/list").text
    assert "Moving house" in second and "Open it" not in second


def test_after_a_restart_an_old_tabs_note_is_offered_to_its_author_alone(campus, ana):
    form = {"csrf": "from before", "person": person_mark(ana[0]), "action": "contact", "note": "In hospital"}
    for who, site, offered in (
        (ana, "same-origin", True),
        (ana, "cross-site", False),
        (campus.add("rita", "registrar"), "same-origin", False),
    ):
        visitor = Visitor(create_app(campus.url))
        visitor.sign_in(*who)
        response = visitor.client.post(STUDENT, data=form, headers={"Sec-Fetch-Site": site})
        assert response.status_code == 400 and ("In hospital" in response.text) == offered


def test_unsent_notes_on_one_student_all_stay_until_they_are_sent(campus, ana):
    visitor = Visitor(create_app(campus.url))
    visitor.sign_in(*ana)
    visitor.app.extensions["sign_ins"].memory.clear()
    for note in ("In hospital", "In hospital", "Moving house"):
        visitor.post(STUDENT, action="contact", note=note)
    visitor.sign_in(*ana)
    for _ in range(2):
        assert ">In hospital\n\nMoving house<" in visitor.get(STUDENT).text
    campus.query("DELETE FROM scorer.advisers WHERE student_id = '0000001'")
    moved = visitor.get(STUDENT)
    assert moved.status_code == 404 and "Moving house" in moved.text
    visitor.post(STUDENT, action="contact", note="Sent")
    assert "Moving house" not in visitor.get(STUDENT).text


def test_an_unsent_note_belongs_to_the_pages_reader_and_not_to_the_browsers_last(campus, ana):
    rita = campus.add("rita", "registrar")
    for returning, returned in ((ana, True), (rita, False)):
        visitor = Visitor(create_app(campus.url))
        visitor.sign_in(*rita)
        visitor.post("/sign-out")
        visitor.post(STUDENT, action="contact", note="In hospital", person=person_mark(ana[0]))
        visitor.get("/summary")
        visitor.sign_in(*returning)
        assert ("In hospital" in visitor.get(STUDENT).text) == returned


def test_cookies_keep_to_the_public_address(campus):
    visitor = Visitor(create_app(campus.url, public_url="https://college.example/risk/"))
    assert "Path=/risk;" in visitor.get("/sign-in").headers["Set-Cookie"]
