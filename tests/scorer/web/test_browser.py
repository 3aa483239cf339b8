"""An adviser's morning, in headless Chromium. The tests share one college, each with its own students."""

import csv
import re
from datetime import date

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from scorer.web.app import create_app
from tests.browsing import listening, sign_in
from tests.fixtures.readers import Office
from tests.invented import invent_details, invent_term, student

PHONE = {"width": 360, "height": 640}
WCAG = {"runOnly": ["wcag2a", "wcag2aa", "wcag21a", "wcag21aa"], "resultTypes": ["violations"]}


@pytest.fixture(scope="module")
def site(new_database, invented_url, staff):
    """The office, with 120 students on the list, and the address of its pages."""
    office = Office(new_database(copy_of=invented_url), staff, None)
    staff.grant(office.url)
    invent_details(office.connection())
    invent_term(office.connection())
    office.query("""
        DELETE FROM scorer.listings WHERE last_run IS NOT NULL;
        INSERT INTO scorer.listings (student_id, rank, group_rank, first_run)
        SELECT student_id, student_id::int, 1, 1 FROM scorer.students WHERE student_id::int BETWEEN 21 AND 120
    """)
    with office.connection(), listening(create_app(office.url)) as address:
        yield office, address


@pytest.fixture(scope="module")
def open_desk(chromium, site):
    """`open_desk(who, **settings)` gives the page of a browser in which they have signed in."""
    office, address = site
    contexts, complaints = [], []

    def open_desk(who, **settings):
        contexts.append(chromium.new_context(base_url=address, **settings))
        page = contexts[-1].new_page()
        page.on("pageerror", lambda error: complaints.append(error))
        page.on("console", lambda message: "Security Policy" in message.text and complaints.append(message))
        page.on("request", lambda request: request.url.startswith(address) or complaints.append(request.url))
        page.goto("/")
        sign_in(page, *office.staff.credentials(who))
        return page

    yield open_desk
    for context in contexts:
        context.close()
    assert complaints == []


@pytest.fixture(scope="module")
def page(open_desk):
    return open_desk("odd")


def notes(site, number):
    return [
        note
        for (note,) in site[0].query(
            "SELECT note FROM scorer.outreach WHERE student_id = %s", [student(number)]
        )
    ]


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def write(page, number, note):
    page.goto(f"/student?id={student(number)}")
    page.get_by_label("Outcome").select_option("No answer")
    page.get_by_label("Note").fill(note)


def test_a_student_is_worked_from_what_is_due_to_a_follow_up(page):
    page.goto("/")
    expect(page.get_by_role("heading", name="What is due")).to_be_visible()
    page.get_by_role("link", name="Student Nº0000001").click()
    expect(page.get_by_role("link", name="s0000001@")).to_have_attribute(
        "href", "mailto:s0000001@example.edu"
    )
    expect(page.get_by_role("link", name="+44")).to_have_attribute("href", "tel:+441632900001")
    for shown in ("North Hall", "Book a study skills session", "Enrolled"):
        expect(page.get_by_role("main")).to_contain_text(shown)
    expect(page.get_by_role("main")).not_to_contain_text(
        re.compile("Never shown|odds|branch|term_end|hall_code", re.IGNORECASE)
    )
    page.get_by_label("Outcome").select_option("Left a message")
    page.get_by_label("Follow up on").fill(page.get_by_label("Day", exact=True).input_value())
    page.get_by_label("Note").fill("Olá <b>, rang twice")
    page.get_by_role("button", name="Log contact").dblclick()
    expect(page.locator(".log p")).to_have_text(["Olá <b>, rang twice"])
    page.get_by_role("link", name="Back to the list").click()
    page.get_by_role("link", name="1 Follow-ups").click()
    page.get_by_role("link", name="Student Nº0000001").click()
    page.get_by_text("Logged in error?").click()
    page.get_by_label("What was wrong").fill("Another student")
    press(page, "Strike out")
    expect(page.locator(".log")).to_contain_text(
        re.compile("rang twice.*Struck out by .*Another student", re.DOTALL)
    )
    page.get_by_role("link", name="Back to the list").click()
    expect(page.get_by_text("Nobody here matches")).to_be_visible()


def test_enter_logs_nothing_and_a_snooze_keeps_the_note(page, site):
    write(page, 3, "Half a thought")
    page.get_by_label("Day", exact=True).press("Enter")
    page.get_by_label("Day", exact=True).fill("1926-01-05")
    press(page, "Log contact")
    page.get_by_label("Reason").fill("On placement")
    press(page, "Snooze")
    expect(page.get_by_role("button", name="End the snooze")).to_be_visible()
    expect(page.get_by_label("Note")).to_have_value("Half a thought")
    assert notes(site, 3) == []
    page.get_by_label("Day", exact=True).fill(str(date.today()))
    page.get_by_label("Reason").fill("Back early")
    press(page, "Log contact")
    expect(page.get_by_text("The contact is logged")).to_be_visible()
    press(page, "End the snooze")
    expect(page.get_by_text("The student is on the list")).to_be_visible()
    assert notes(site, 3) == ["Half a thought"]


def test_a_save_that_stalled_and_was_stopped_can_be_sent_again(page, site):
    write(page, 5, "Slow day")
    with site[0].connection().transaction():
        site[0].query("LOCK scorer.outreach")
        with page.expect_request("**/student?*"):
            page.evaluate("document.querySelector('[value=contact]').click(); setTimeout(() => stop(), 200)")
        expect(page.get_by_label("Note")).to_have_value("Slow day")
    press(page, "Log contact")
    expect(page.get_by_text("The contact is logged").first).to_be_visible()
    assert notes(site, 5) == ["Slow day"]


def test_going_back_to_a_form_that_was_sent_saves_it_once(page, site):
    write(page, 9, "Rang once")
    press(page, "Log contact")
    expect(page.get_by_text("The contact is logged")).to_be_visible()
    page.go_back(wait_until="commit")
    page.wait_for_function("!document.documentElement.hidden && document.querySelector('[name=note]')?.value")
    with page.expect_navigation():
        page.evaluate("document.querySelector('[value=contact]').click()")
    assert notes(site, 9) == ["Rang once"]


def test_filters_survive_a_visit_to_a_student(page):
    page.goto("/list")
    expect(page.get_by_role("status")).to_contain_text("60 students")
    expect(page.get_by_text("1 to 50 of 60")).to_be_visible()
    page.get_by_label("Band").select_option("Contact soon")
    expect(page.locator("tbody tr")).to_have_count(5)
    for way_back in (page.go_back, page.get_by_role("link", name="Back to the list").click):
        page.get_by_role("link", name="Student Nº0000011").click()
        expect(page.get_by_label("Note")).to_be_visible()
        way_back(**{"wait_until": "commit"} if way_back == page.go_back else {})
        page.wait_for_function(
            "document.querySelectorAll('tbody tr').length == 5 && !document.documentElement.hidden"
        )
        assert page.evaluate("document.querySelector('[name=band]').value") == "Contact soon"
        page.reload()


def test_without_javascript_a_download_follows_the_filters_and_a_double_click_saves_once(open_desk, site):
    page = open_desk("odd", java_script_enabled=False)
    page.goto("/list")
    page.get_by_text("Filters and downloads").click()
    page.get_by_label("Band").select_option("Contact soon")
    with page.expect_download() as download:
        press(page, "CSV")
    saved = list(csv.DictReader(download.value.path().read_text("utf-8-sig").splitlines()))
    assert [int(row["student_id"]) for row in saved] == [11, 13, 15, 17, 19]
    assert (saved[0]["email"], saved[0]["Hall"]) == ("s0000011@example.edu", "North Hall")
    write(page, 7, "Twice")
    page.get_by_role("button", name="Log contact").dblclick()
    expect(page.locator(".log p")).to_have_text(["Twice"])
    page.reload()
    assert notes(site, 7) == ["Twice"]


def test_sixty_students_print_on_three_pages_with_the_filters_named(page):
    page.goto("/list")
    page.get_by_label("Search").fill("student")
    press(page, "Print")
    expect(page.get_by_text("60 students · matching “student”")).to_be_visible()
    assert len(re.findall(rb"/Type /Page\b", page.pdf(prefer_css_page_size=True))) <= 3


def test_long_names_and_reasons_leave_a_registrars_sheets_compact(open_desk):
    page = open_desk("registrar")
    page.goto("/print")
    page.evaluate("""() => {
        const reasons = "<li>has not handed in 4 of 4 assignments due so far in DES105</li>".repeat(3);
        for (const cell of document.querySelectorAll("td.reasons")) cell.innerHTML = `<ul>${reasons}</ul>`;
        for (const link of document.querySelectorAll("a.name")) link.textContent = "Maria F. de la Cruz";
    }""")
    expect(page.locator("a.name")).to_have_count(120)
    assert len(re.findall(rb"/Type /Page\b", page.pdf(prefer_css_page_size=True))) <= 10


def test_a_phones_first_screen_shows_a_student(open_desk):
    page = open_desk("odd", viewport=PHONE)
    for path in ("/", "/list", "/students"):
        page.goto(path)
        expect(page.locator("a.name").first).to_be_in_viewport(ratio=1)


def test_every_page_meets_wcag_and_fits_a_phone(open_desk, site):
    page = open_desk("registrar", bypass_csp=True)
    page.goto("/students")
    paths = page.locator("nav:not(.pager) a").evaluate_all("links => links.map(link => link.pathname)")
    assert {"/due", "/advisers", "/left", "/summary", "/health"} <= set(paths)
    # A short list has all the kinds of markup that a long one has.
    paths = [f"{path}?search=000001" for path in {*paths, "/print", "/password", "/sign-in", "/nowhere"}]
    for number, path in enumerate([f"/student?id={student(1)}", "/list?search=0000199", *sorted(paths)]):
        page.set_viewport_size(PHONE if number % 2 else {"width": 1280, "height": 800})
        page.emulate_media(color_scheme="dark" if number % 3 == 2 else "light")
        page.goto(path)
        expect(page.get_by_role("button", name=re.compile("Sign (in|out)"))).to_be_visible()
        results = Axe().run(page, options=WCAG)
        assert not results.violations_count, f"{path}\n{results.generate_report()}"
        page.set_viewport_size(PHONE)
        assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"], path
