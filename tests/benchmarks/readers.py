"""Times every page, sort and search, and the views that SQL users read most, at a large college.

python -m tests.benchmarks.readers [STUDENTS]
"""

import statistics
import sys
import time
from http.cookiejar import CookieJar
from urllib.parse import urlencode
from urllib.request import HTTPCookieProcessor, ProxyHandler, build_opener

from scorer.advising.lists import LISTS, SORTS
from scorer.store.connection import connect
from tests.browsing import csrf_token, serving
from tests.fixtures.readers import Staff
from tests.invented import invent_details, invent_history, student
from tests.servers import temporary_databases

TARGET_MS = 200
CASELOAD = 300
REPEATS = 7

PAGES = [
    *(f"/{name}" for name in LISTS),
    *(f"/list?sort={column}&descending=1" for column in SORTS),
    "/list?page=150",
    "/list?programme=Programme+1&band=Contact+first&uncontacted=1",
    "/students?page=1500",
    *(f"/{name}?search={words}" for name in LISTS for words in ("o'brien,+soren", "soren", "a")),
    "/not-registered?adviser=adviser+7",
    f"/list?search={student(1)}",
    f"/student?id={student(1)}",
    "/advisers",
    "/summary",
    "/health",
    "/forecast",
    "/impact",
    "/password",
    *(f"/print/{name}" for name in LISTS),
    "/print/list?sort=name&page=20",
    "/print/list?search=a",
]
QUERIES = [
    "SELECT * FROM student_risk.at_risk_list ORDER BY rank LIMIT 50",
    f"SELECT * FROM student_risk.current_scores WHERE student_id = '{student(1)}'",
    "SELECT * FROM student_risk.at_risk_list",
    "SELECT * FROM student_risk.current_scores",
]

# As many former students again, each with an award, and three contacts with everyone who was ever listed.
THE_PAST = """
INSERT INTO scorer.students (student_id, loaded_at)
    SELECT 'former ' || student_id, loaded_at FROM scorer.students;
INSERT INTO scorer.outcomes (student_id, term_code, kind, loaded_at)
    SELECT student_id, 'past', 'award', loaded_at FROM scorer.students WHERE name IS NULL;
UPDATE scorer.students SET name =
    ('{Ana,Søren,Łukasz,Mei,John,Priya,Émile}'::text[])[1 + abs(hashtext(student_id)) % 7] || ' '
    || ('{O''Brien,Smith,de la Cruz,Nowak,Okafor}'::text[])[1 + abs(hashtext(student_id)) % 5] || '-'
    || translate(left(md5(student_id), 6), '0123456789', 'ghiklmnopr');
-- Seven in ten have registered. A tenth of the former students left last term with no award.
INSERT INTO scorer.enrolments SELECT student_id, 'next' FROM scorer.advisers WHERE right(student_id, 1) > '2';
INSERT INTO scorer.enrolments SELECT student_id, 'past' FROM scorer.outcomes WHERE right(student_id, 1) < '2';
DELETE FROM scorer.outcomes WHERE right(student_id, 1) = '0';
INSERT INTO scorer.outreach (student_id, contacted_on, channel, outcome, follow_up_on)
    SELECT student_id, current_date - 30 * months, 'email',
        CASE WHEN rank % 3 = 0 THEN 'no_answer' ELSE 'reached' END,
        CASE WHEN rank % 10 = 1 THEN current_date - 30 * months + 28 END
    FROM scorer.listings, generate_series(1, 3) AS months;
INSERT INTO scorer.overrides (student_id, kind, reason, expires_on)
    SELECT student_id, 'snooze', 'Seen', current_date + 7 FROM scorer.listings WHERE rank % 50 = 49;
"""


def build(url, students, staff):
    """Only two advisers have a login, so nearly every student is on the page of those without one."""
    others = [f"adviser {number}" for number in range(2, students // CASELOAD)]
    with connect(url) as connection:
        advisers = [staff.logins["even"], staff.logins["odd"], *others]
        invent_history(connection, advisers, students, nights=365, scores=12, programmes=60)
        connection.execute(THE_PAST)
        invent_details(connection)
        connection.execute("CALL scorer.note_publication()")
        connection.execute("VACUUM FULL scorer.students")
        connection.execute("VACUUM ANALYZE")


def median_ms(action, *arguments):
    times = []
    for _ in range(REPEATS):
        started = time.perf_counter()
        action(*arguments)
        times.append(1000 * (time.perf_counter() - started))
    return statistics.median(times)


def signed_in(address, login, password):
    """A function that fetches a page."""
    browser = build_opener(ProxyHandler({}), HTTPCookieProcessor(CookieJar()))
    token = csrf_token(browser.open(f"{address}/sign-in").read().decode())
    form = urlencode({"csrf": token, "login": login, "password": password})
    browser.open(f"{address}/sign-in", form.encode())

    def fetch(path):
        assert "Sign out" in browser.open(address + path).read().decode()

    return fetch


def measure(url, staff):
    people = ("registrar", "odd")
    print(f"{f'Median of {REPEATS}, in ms. A page has {TARGET_MS}.':<76}{'registrar':>10}{'adviser':>10}")

    def report(what, actions):
        print(f"{what:<76}" + "".join(f"{median_ms(action, what):10.0f}" for action in actions), flush=True)

    with serving(url) as address:
        browsers = [signed_in(address, *staff.credentials(who)) for who in people]
        for path in PAGES:
            report(path, browsers)
    with connect(staff.url(url, people[0])) as registrar, connect(staff.url(url, people[1])) as adviser:
        for query in QUERIES:
            report(query, [registrar.execute, adviser.execute])


def main(students=100_000):
    with temporary_databases() as databases:
        url, staff = databases.new(), Staff(databases)
        print(f"Writing {students:,} current students, 365 runs and 12 scores each ...", flush=True)
        build(url, students, staff)
        staff.grant(url)
        try:
            measure(url, staff)
        finally:
            staff.close()


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
