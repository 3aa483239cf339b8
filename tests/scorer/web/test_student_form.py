"""The form on a student's page saves each entry once, and loses no typing."""

import re
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from html import unescape

import pytest

from scorer.advising import outreach
from scorer.web import students

PAGE = "/student?id=0000001"


def fields(page):
    """The values that a browser would send from the page's inputs."""
    found = re.findall(r'<input [^>]*name="([^"]+)" value="([^"]*)"', page.text)
    return {name: unescape(value) for name, value in found}


def contact(visitor, **changes):
    sent = {"action": "contact", "channel": "phone", "outcome": "reached", "note": "Keep this"}
    return fields(visitor.get(PAGE)) | sent | changes


def test_a_mistake_is_explained_and_loses_no_typing(office):
    visitor = office.browser("odd")
    for mistake, advice in [
        ({"contacted_on": "2999-01-01"}, "cannot be in the future"),
        ({"contacted_on": "1926-01-01"}, "over a year ago"),
        ({"contacted_on": ""}, "Give the day"),
        ({"channel": "pigeon"}, "Choose how"),
        ({"outcome": ""}, "Choose what came"),
        ({"follow_up_on": "1926-01-01"}, "day to follow up"),
        ({"follow_up_on": "soon"}, "day to follow up"),
        ({"note": "Keep this" * 500}, "Keep it to 4,000"),
        ({"action": "snooze", "reason": "Away", "expires_on": "soon"}, "within a year"),
        ({"action": "snooze", "reason": " "}, "Give a reason"),
        ({"action": "strike:7", "wrong:7": "Oops"}, "no such contact"),
        ({"action": "strike:" + "9" * 30}, "Choose whether"),
    ]:
        response = visitor.post(PAGE, **contact(visitor, **mistake))
        assert response.status_code == 422 and advice in response.text and "Keep this" in response.text, (
            advice
        )
    assert not office.ids("outreach") | office.ids("overrides")


def test_an_entry_that_is_sent_twice_is_stored_once(office):
    visitor = office.browser("odd")
    form = contact(visitor)
    snooze = form | {"action": "snooze", "reason": "Away", "note": ""}
    cookie = {"Cookie": f"scorer={visitor.client.get_cookie('scorer').value}"}

    def send(form):
        return visitor.app.test_client(use_cookies=False).post(PAGE, data=form, headers=cookie).status_code

    with ThreadPoolExecutor(2) as clicks:
        assert list(clicks.map(send, [form, form, snooze, snooze])) == [303] * 4
    assert send(form | {"note": "Rang back"}) == send(contact(visitor)) == 303
    notes = [note for (note,) in office.query("SELECT note FROM scorer.outreach ORDER BY contact_id")]
    assert notes == ["Keep this", "Rang back", "Keep this"]
    assert office.query("SELECT count(*) FROM scorer.overrides") == [(1,)]


def test_an_old_page_cannot_cancel_a_colleagues_snooze(office):
    soon = outreach.today(office.connection()) + timedelta(days=5)
    outreach.override(office.connection("odd"), "0000001", "snooze", "Away", soon)
    visitor = office.browser("odd")
    old_page = fields(visitor.get(PAGE))
    outreach.override(office.connection("registrar"), "0000001", "snooze", "Bereaved", soon)
    ending = {"action": "end", "reason": "Back from the trip"}
    warned = visitor.post(PAGE, **old_page | ending)
    assert warned.status_code == 409 and 1 not in office.ids("at_risk_list")
    assert all(text in warned.text for text in ("office@", "Bereaved", "Back from the trip"))
    visitor.post(PAGE, **fields(warned) | ending)
    assert "The student is on the list" in visitor.get(PAGE).text and 1 in office.ids("at_risk_list")


def test_ending_a_snooze_that_has_run_out_leaves_the_addition(office):
    connection, address = office.connection("odd"), "/student?id=0000099"
    today, visitor = outreach.today(connection), office.browser("odd")
    for kind, days in (("add", 60), ("snooze", 1)):
        outreach.override(connection, "0000099", kind, "Why", today + timedelta(days))
    old_page = fields(visitor.get(address))
    office.query("UPDATE scorer.overrides SET expires_on = %s WHERE kind = 'snooze'", [today])
    assert visitor.post(address, **old_page | {"action": "end", "reason": "Back"}).status_code == 409
    assert 99 in office.ids("at_risk_list")


def test_an_old_page_cannot_cancel_a_colleagues_follow_up(office):
    today, visitor = outreach.today(office.connection()), office.browser("odd")
    old_page = contact(visitor)
    soon = today + timedelta(days=5)
    outreach.log_contact(office.connection("registrar"), "0000001", today, "phone", "", "referred", soon)
    assert visitor.post(PAGE, **old_page | {"outcome": "no_answer"}).status_code == 303
    warned = visitor.post(PAGE, **old_page)
    assert warned.status_code == 409 and "set a follow-up" in warned.text and "Keep this" in warned.text
    assert office.ids("at_risk_list WHERE follow_up_on IS NOT NULL") == {1}
    assert visitor.post(PAGE, **old_page | fields(warned)).status_code == 303
    assert office.query("SELECT count(*) FROM scorer.outreach") == [(3,)]


@pytest.mark.parametrize("when", ["before", "after"])
def test_after_an_outage_the_note_can_be_sent_again_and_is_stored_once(office, monkeypatch, when):
    visitor = office.browser("odd")
    form, log_contact = contact(visitor), outreach.log_contact

    def lose_the_server(connection, *arguments):
        log_contact(office.connection("odd") if when == "after" else connection, *arguments)
        connection.execute("SELECT pg_terminate_backend(pg_backend_pid())")

    with monkeypatch.context() as patch:
        patch.setattr(students.outreach, "log_contact", lose_the_server)
        failed = visitor.post(PAGE, **form)
    assert failed.status_code == 503 and "Sign out" in failed.text
    assert re.search(r'<textarea name="note"[^>]*>Keep this<', failed.text)
    assert visitor.client.post(PAGE, data=fields(failed) | {"note": "Keep this"}).status_code == 303
    assert office.query("SELECT note FROM scorer.outreach") == [("Keep this",)]


def test_the_way_back_leads_only_to_one_of_our_lists(office):
    visitor = office.browser("odd")
    for back, expected in {
        "/list?band=Routine&page=2": "/list?band=Routine&amp;page=2",
        "https://elsewhere.example/left": "/left",
        "//elsewhere.example": "/",
        "javascript:alert(1)": "/",
        "http://[": "/",
    }.items():
        page = visitor.get("/student", query_string={"id": "0000001", "back": back})
        assert f'<a href="{expected}">Back to the list' in page.text
