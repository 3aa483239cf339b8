"""What each role gets from each page and download."""

import io
import re
from datetime import date
from urllib.parse import quote

import openpyxl
import pytest

from scorer.store.queries import query
from scorer.web import lists, students
from tests.invented import invent_term

STUDENT_PAGES = ["/", "/list", "/due", "/print", "/students", "/left", "/unscored", "/without-adviser"]
DOWNLOADS = ["/list.csv", "/list.json", "/list.xlsx"]


def numbers_in(response):
    text = response.data.decode(errors="replace")
    if response.request.path.endswith(".xlsx") and response.status_code == 200:
        text = str(list(openpyxl.load_workbook(io.BytesIO(response.data)).active.values))
    return {int(found) for found in re.findall(r"Nº(\d{7})", text)}


def test_each_role_gets_only_its_own_from_every_page(office):
    office.query("INSERT INTO scorer.unscored VALUES ('0000003', 'Summer'), ('0000004', 'Summer')")
    office.query("DELETE FROM scorer.advisers WHERE student_id = '0000006'")
    registrar, adviser, analyst = map(office.browser, ["registrar", "odd", "bi"])
    outsider = office.browser()
    assert outsider.sign_in(*office.staff.credentials("outsider")).status_code == 403
    for path in [*STUDENT_PAGES, *DOWNLOADS, "/student?id=0000002"]:
        assert any(number % 2 == 0 for number in numbers_in(registrar.get(path))), path
        own = numbers_in(adviser.get(path))
        assert all(number % 2 for number in own), path
        assert own or path in ("/without-adviser", "/student?id=0000002"), path
        assert analyst.get(path).status_code == (302 if path == "/" else 403), path
        assert outsider.get(path).location == "/sign-in"
    for path in ("/summary", "/health"):
        for visitor in (registrar, adviser, analyst):
            assert visitor.get(path).status_code == 200 and not numbers_in(visitor.get(path))
        assert outsider.get(path).location == "/sign-in"
    assert adviser.get("/student?id=0000002").text == adviser.get("/student?id=nobody").text
    assert adviser.post("/student?id=0000002", action="add", reason="x").status_code == 404


def test_search_filter_sort_and_pages(office, monkeypatch):
    office.query("UPDATE scorer.students SET name = 'Zoë Ångström 100%' WHERE student_id = '0000007'")
    office.query("INSERT INTO scorer.outreach (student_id, channel) VALUES ('0000002', 'phone')")
    visitor = office.browser("registrar")
    for asked, expected in {
        "search=ANGSTROM+zoe": [7],
        "search=%25": [7],
        "search=0000012": [12],
        "search=';--": [],
        "programme=Programme+0&band=Contact+first&uncontacted=1": [4, 6, 8, 10],
        "status=continuing&band=Contact+soon&sort=risk": [19, 17, 15, 13, 11],
        "sort=1;&page=-3": list(range(1, 21)),
        "page=99999999999999999999999": list(range(1, 21)),
    }.items():
        assert visitor.get(f"/?{asked}").status_code == 200
        assert visitor.students(f"/?{asked}") == expected, asked
    assert visitor.students("/?sort=name&descending=1")[:2] == [7, 20]
    assert numbers_in(visitor.get("/list.csv?search=0000012")) == {12}
    monkeypatch.setattr(lists, "PAGE_ROWS", 4)
    assert 'rel="next" href="/?status=new&amp;page=2"' in visitor.get("/?status=new").text
    assert visitor.students("/?status=new&page=3") == [18, 20]
    assert len(visitor.students("/print?status=new")) == 10
    monkeypatch.setattr(lists, "PRINTED_ROWS", 8)
    first = visitor.get("/print/list?status=new").text
    assert "part 1 of 2" in first and 'rel="next" href="/print/list?status=new&amp;page=2"' in first
    assert visitor.students("/print/list?status=new&page=2") == [18, 20]


@pytest.mark.parametrize("name", ["students", "without-adviser", "list"])
def test_a_wide_search_finds_the_same_students_and_stops_counting(office, monkeypatch, name):
    office.query("DELETE FROM scorer.advisers")
    visitor, address = office.browser("registrar"), f"/{name}?search=000001"
    expected = visitor.students(address)
    assert len(expected) == 11
    monkeypatch.setattr(lists, "PAGE_ROWS", 4)
    monkeypatch.setattr("scorer.advising.pages.FEW_MATCHES", 6)
    monkeypatch.setattr("scorer.advising.pages.MOST_COUNTED", 6)
    pages = [visitor.students(f"{address}&page={number}")[:4] for number in (1, 2, 3)]
    assert [number for page in pages for number in page] == expected
    assert "Over 6 students" in visitor.get(address).text
    assert "9 to 11 of 11" in visitor.get(f"{address}&page=3").text


def test_users_text_stays_text(office):
    markup = '"><b>=1+1</b>'
    office.query("UPDATE scorer.students SET name = %s", [markup])
    office.query("UPDATE scorer.predictions SET programme = %s", [markup])
    for table in ("band_cells", "programme_cells"):
        office.query(f"UPDATE scorer.{table} SET programme = %s WHERE programme = 'Programme 1'", [markup])
    office.query("UPDATE scorer.reasons SET wordings = ARRAY[%s, '']", [markup])
    office.query("INSERT INTO scorer.students (student_id) VALUES ('../a/b?c#d')")
    visitor = office.browser("registrar")
    visitor.post(
        "/student?id=0000001",
        action="contact",
        channel="phone",
        outcome="reached",
        contacted_on=str(date.today()),
        note=markup,
    )
    for path in (
        "/",
        f"/?search={markup}",
        "/print",
        "/students",
        "/left",
        "/student?id=0000001",
        "/summary",
    ):
        page = visitor.get(path).text
        assert "&lt;b&gt;=1+1" in page and "<b>=1+1" not in page, path
    assert "Not a current student" in visitor.get("/student", query_string={"id": "../a/b?c#d"}).text


def test_names_are_found_and_sorted_as_people_expect(office):
    names = [
        "de la Cruz, Ana",
        "Émile Zola",
        "Łukasz Nowak",
        "Seán O\u2019Brien",
        "Søren Weiß",
        "Zed Day-Lewis",
    ]
    for number, name in enumerate(names, 1):
        office.query("UPDATE scorer.students SET name = %s WHERE student_id::int = %s", [name, number])
    visitor = office.browser("registrar")
    for search, number in {
        "O'Brien": 4,
        "obrien sean": 4,
        "Soren": 5,
        "WEISS": 5,
        "Lukasz": 3,
        "Zola, Emile": 2,
        "Zola,Émile": 2,
        "Ana de la Cruz": 1,
        "day lewis": 6,
    }.items():
        assert visitor.students(f"/list?search={search}") == [number], search
    assert visitor.students("/list?search='") == []
    assert [number for number in visitor.students("/list?sort=name") if number <= 6] == [1, 2, 3, 4, 5, 6]
    assert visitor.students("/students")[:5] == [1, 2, 3, 4, 5]


def test_a_name_is_found_without_its_marks_or_spaces(office):
    spellings = {
        "أحمد إبراهيم": "ابراهيم",
        "مُحَمَّد": "محمد",
        "שָׂרָה": "שרה",
        "علی کریمی": "علي كريمي",
        "山田\u3000太郎": "山田太郎",
        "Ana de la Cruz": "delacruz",
        "Mary-Jane Mac Donald": "macdonald maryjane",
        "Tom O\u00b4Neil": "O'Neil",
        "Sa\u02bfid": "said",
        "100%_\\ sure": "100%_\\sure",
    }
    for number, name in enumerate(spellings, 1):
        office.query("UPDATE scorer.students SET name = %s WHERE student_id::int = %s", [name, number])
    visitor = office.browser("registrar")
    for number, typed in enumerate(spellings.values(), 1):
        assert visitor.students(f"/students?search={quote(typed)}") == [number], typed


def test_names_are_lowered_in_a_database_whose_locale_does_not(connection):
    plain = query("caseloads.plain").as_string().replace('"default"', '"C"').format("name")
    names = "ŁUKASZ ØYSTEIN ÆSA ИВАН ЙОСИФ ΣΟΦΊΑ"
    [(lowered,)] = connection.execute(f"SELECT {plain} FROM (SELECT %s::text AS name) AS names", [names])
    assert lowered == "lukasz oystein aesa иван иосиф σοφια"


def test_a_download_has_what_its_page_shows(office):
    visitor = office.browser("odd")
    for name, shown in {"due": {"risk", "top_reasons", "due"}, "students": {"state", "risk"}}.items():
        first = visitor.get(f"/{name}.json?search=0000001").json[0]
        assert all(first[column] for column in {"name", "programme", *shown}), name


def test_a_search_finds_students_who_are_off_the_list_with_their_state(office):
    office.query("""
        INSERT INTO scorer.outcomes (student_id, term_code, kind) VALUES ('0000001', 'now', 'withdrawn');
        INSERT INTO scorer.overrides (student_id, kind, reason, expires_on)
            VALUES ('0000003', 'snooze', 'Away', current_date + 9);
        DELETE FROM scorer.predictions WHERE student_id IN ('0000105', '0000107');
        INSERT INTO scorer.unscored VALUES ('0000105', 'Summer')
    """)
    visitor = office.browser("odd")
    states = {1: "Withdrew", 3: "Snoozed until", 105: "Could not be scored", 107: "Not a current student"}
    for number, state in states.items():
        for path in ("/due", "/list", "/students"):
            page = visitor.get(f"{path}?search={number:07d}")
            assert numbers_in(page) == {number} and state in page.text, (path, state)
    assert not numbers_in(visitor.get("/list?search=0000002"))


def test_a_registrar_sees_how_far_each_adviser_has_got(office):
    office.query("""
        INSERT INTO scorer.outreach (student_id, channel, outcome)
        VALUES ('0000001', 'phone', 'reached'), ('0000003', 'phone', 'no_answer')
    """)
    visitor = office.browser("registrar")
    page = visitor.get("/advisers").text
    assert "1 of the 20 on the list have been reached" in page
    link = next(link for link in re.findall(r'href="(/due\?adviser=.+?)"', page) if "Ana" in link)
    assert visitor.students(link) == list(range(3, 21, 2))


def test_a_students_page_shows_their_term_and_keeps_targets_apart(office):
    invent_term(office.connection())
    office.query("UPDATE scorer.run_targets SET question = 'another' WHERE run_id = 1")
    visitor = office.browser("odd")
    page = " ".join(visitor.get("/student?id=0000001").text.split())
    for shown in (
        "Days active in each week: 2 (class 3.5), 1 (class 3.5), 0 (class 3.5)",
        "marks average 41%, and the class\u2019s 66%",
        "Not handed in: Problem set 2",
        "The chance of failing a course",
        "Old: from",
        "Earlier scores were the chance of something else",
    ):
        assert shown in page
    assert page.count("<circle") == 1 and page.count("37%") == 1 and "scored without activity" not in page
    assert "scored without activity" in visitor.get("/student?id=0000003").text


def test_who_has_not_registered_or_come_back(office):
    visitor = office.browser("odd")
    assert visitor.students("/not-registered") == [] and "tag warn" not in visitor.get("/list").text
    office.query("""
        INSERT INTO scorer.enrolments
            SELECT student_id, 'next' FROM scorer.students WHERE student_id::int NOT IN (2, 3, 151, 153);
        DELETE FROM scorer.enrolments WHERE student_id = '0000153' AND term_code = 'now';
        UPDATE scorer.predictions SET term_code = 'past', last_run = coalesce(last_run, 10)
            WHERE student_id = '0000153'
    """)
    assert visitor.students("/list?not_registered=1") == [3]
    office.publish()
    assert visitor.get("/list").text.count('<span class="tag warn">Not registered') == 1
    assert "Not registered for next term" in visitor.get("/student?id=0000151").text
    for name, expected in {"not-registered": [3, 151], "not-returned": [153]}.items():
        assert visitor.students(f"/{name}") == visitor.students(f"/print/{name}") == expected
        assert numbers_in(visitor.get(f"/{name}.xlsx")) == set(expected)
        office.cli("odd").ok("list", f"--{name}", "--output", "list.json")
        shown = (office.folder / "list.json").read_text("utf-8") + office.cli("odd").ok("list", f"--{name}")
        assert [int(found) for found in re.findall(r"Nº(\d+)", shown)] == expected * 2
    assert "Leave out --band" in office.cli()("list", "--not-returned", "--band", "Routine").stderr


def test_pages_before_the_first_run(open_office, database_url):
    visitor = open_office(database_url).browser("registrar")
    for path in [*STUDENT_PAGES, "/summary", "/health"]:
        response = visitor.get(path)
        assert response.status_code == 200 and "No run has been published" in response.text, path
    assert visitor.get("/list.csv").status_code == 404


def test_model_health_shows_what_is_wrong(office):
    office.query("""
        INSERT INTO scorer.alerts (run_id, since_run, kind, subject, message)
        VALUES (9, 9, 'drift', 'fees', 'Long since mended'), (10, 9, 'drift', 'fees', 'Column fees is empty');
        INSERT INTO scorer.drift (run_id, checkpoint, kind, subject, metric, value, status, compared_with)
        VALUES (10, 'term_end', 'column', 'fees', 'missing_share', 0.97, 'alert', 'past'),
            (10, 'term_end', 'column', 'age', 'shift', NULL, 'insufficient_data', 'past');
        INSERT INTO scorer.fairness
            (run_id, position, attribute, group_name, metric, value, low, high, status, basis)
        VALUES (10, 1, 'sex', 'F', 'false_negative_rate', 0.61, 0.52, 0.7, 'alert', 'published');
        INSERT INTO scorer.performance (run_id, term_code, checkpoint, metric, value, status)
        VALUES (10, 'past', 'term_end', 'precision', 0.43, 'ok');
        INSERT INTO scorer.runs (as_of, replay, status, finished_at, error, config, code_version,
            time_zone, further_study)
        VALUES (current_date, false, 'failed', now(), 'No enrolments', '{}', '0', 'UTC', false)
    """)
    page = office.browser("registrar").get("/health").text
    for shown in (
        "fees is empty",
        "97%",
        "Too few",
        "52% to 70%",
        "43%",
        "No enrolments",
        "did not go through",
    ):
        assert shown in page
    assert "Long since mended" not in page


def test_old_scores_say_so(office):
    visitor = office.browser("odd")
    assert "notice warn" not in visitor.get("/").text
    office.query("UPDATE scorer.runs SET started_at = now() - interval '3 days', fresh_for = '30 hours'")
    assert "an update is overdue" in visitor.get("/").text
    assert "an update is overdue" in office.cli("odd").ok("list")


def test_a_fault_is_logged_without_the_student(office, monkeypatch, caplog):
    def fail(_connection, student_id):
        raise ValueError(student_id)

    monkeypatch.setattr(students.queries, "read_student", fail)
    assert office.browser("odd").get("/student?id=0000001").status_code == 500
    assert "ValueError" in caplog.text and "0000001" not in caplog.text
