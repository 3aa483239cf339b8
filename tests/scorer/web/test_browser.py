"""An adviser's morning, in headless Chromium, on the simulated college."""

import csv
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.browsing import serving


@pytest.fixture(scope="module")
def chromium():
    program = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
    if not program:
        pytest.skip("Chromium is not on PATH. `make test` installs it.")
    with sync_playwright() as playwright:
        # The pages are on loopback, and nothing else is to be reached.
        offline = ["--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
        yield playwright.chromium.launch(executable_path=program, args=offline)


@pytest.fixture
def desk(chromium, published_college, open_office):
    """A page on which an adviser has signed in by keyboard, and their list."""
    office = open_office(published_college.url)
    login, password = office.staff.credentials("odd")
    office.query("UPDATE scorer.advisers SET adviser = %s WHERE mod(hashtext(student_id), 2) = 0", [login])
    listed = office.query("SELECT student_id, name, band FROM student_risk.at_risk_list", who="odd")
    with serving(office.url) as address, chromium.new_context(base_url=address) as context:
        page, complaints = context.new_page(), []
        page.on("console", lambda message: complaints.append(message.text))
        page.on("request", lambda request: request.url.startswith(address) or complaints.append(request.url))
        page.goto("/")
        expect(page.get_by_label("Login")).to_be_focused()
        page.keyboard.type(login)
        page.keyboard.press("Tab")
        page.keyboard.type(password + "\n")
        expect(page.get_by_role("heading", name="Students to contact")).to_be_visible()
        yield page, listed
        assert complaints == []


def test_filter_open_contact_snooze_and_download(desk):
    page, listed = desk
    rows = page.locator("tbody tr")
    expect(rows).to_have_count(len(listed))
    soon = [row for row in listed if row[2] == "Contact soon"]
    page.get_by_label("Band").select_option("Contact soon")
    page.get_by_role("button", name="Filter").click()
    expect(rows).to_have_count(len(soon))

    page.get_by_role("link", name=soon[0][1]).first.click()
    expect(page.get_by_text("changing a fact need not change the outcome")).to_be_visible()
    expect(page.get_by_role("img", name="Risk over time")).to_be_visible()
    page.get_by_label("Note").fill("Olá <b>, meeting on Friday")
    page.get_by_role("button", name="Log contact").dblclick()
    expect(page.locator(".log p")).to_have_text(["Olá <b>, meeting on Friday"])

    page.goto(f"/student?id={listed[0][0]}")
    page.get_by_label("Reason").fill("On placement")
    page.get_by_role("button", name="Snooze").click()
    expect(page.get_by_role("button", name="End the snooze")).to_be_visible()

    page.get_by_role("link", name="List", exact=True).click()
    with page.expect_download() as download:
        page.get_by_role("link", name="CSV").click()
    saved = list(csv.DictReader(download.value.path().read_text("utf-8-sig").splitlines()))
    assert [row["student_id"] for row in saved] == [row[0] for row in listed[1:]]
    assert [row["student_id"] for row in saved if row["last_contact"]] == [soon[0][0]]

    page.get_by_role("button", name="Sign out").click()
    expect(page.get_by_role("heading", name="Sign in")).to_be_visible()


def test_every_page_fits_a_phone_and_labels_its_fields(desk):
    page, listed = desk
    page.set_viewport_size({"width": 360, "height": 740})
    for path in ("/", "/students", "/left", f"/student?id={listed[0][0]}", "/summary", "/health"):
        assert page.goto(path).ok
        assert page.evaluate("document.documentElement.scrollWidth") <= 360, path
        fields = page.locator("input:not([type=hidden]), select, textarea")
        assert fields.evaluate_all("fields => fields.every(field => field.labels.length)"), path
