"""Times the list's first page and one student, by SQL and by the web page, at a large college.

python -m tests.benchmarks.readers [STUDENTS]
"""

import statistics
import sys
import time
from http.cookiejar import CookieJar
from urllib.parse import urlencode
from urllib.request import HTTPCookieProcessor, ProxyHandler, build_opener

from scorer.advising.grants import set_up_roles
from scorer.store.connection import connect
from tests.browsing import csrf_token, serving
from tests.invented import invent_history, student
from tests.servers import database_name, temporary_databases, with_parts

TARGET_MS = 200
CASELOAD = 300
REPEATS = 11
STUDENT_VIEWS = (
    "current_scores",
    "at_risk_list",
    "outcome_probabilities",
    "branch_contributions",
    "reasons",
    "score_history",
    "outreach",
)

# As many former students again, each with an award, and three contacts with everyone who was ever listed.
THE_PAST = """
INSERT INTO scorer.students (student_id, loaded_at)
    SELECT 'former ' || student_id, loaded_at FROM scorer.students;
INSERT INTO scorer.outcomes (student_id, term_code, kind, loaded_at)
    SELECT student_id, 'past', 'award', loaded_at FROM scorer.students WHERE name IS NULL;
INSERT INTO scorer.outreach (student_id, contacted_on, channel)
    SELECT student_id, current_date - 30 * months, 'email'
    FROM scorer.listings, generate_series(1, 3) AS months;
INSERT INTO scorer.overrides (student_id, kind, reason, expires_on)
    SELECT student_id, 'snooze', 'Seen', current_date + 7 FROM scorer.listings WHERE rank % 50 = 49;
"""


def build(url, students, prefix):
    advisers = [f"{prefix}_{number}" for number in range(max(2, students // CASELOAD))]
    with connect(url) as connection:
        invent_history(connection, advisers, students, nights=365, scores=12, programmes=60)
        connection.execute(THE_PAST)
        connection.execute("VACUUM ANALYZE")


def report(what, action):
    times = []
    for _ in range(REPEATS):
        started = time.perf_counter()
        action()
        times.append(1000 * (time.perf_counter() - started))
    print(f"{what:<56} first {times[0]:6.0f} ms   median {statistics.median(times):6.0f} ms", flush=True)


def time_sql(url, role):
    with connect(url) as connection:
        # Postgres's own defaults, in place of the private cluster's settings.
        connection.execute("SET jit = on; SET work_mem = '4MB'; SET random_page_cost = 4")

        def first_page():
            assert connection.execute(
                "SELECT * FROM student_risk.at_risk_list ORDER BY rank LIMIT 50"
            ).rowcount

        def one_student():
            for view in STUDENT_VIEWS:
                query = f"SELECT * FROM student_risk.{view} WHERE student_id = %s"
                assert connection.execute(query, [student(1)]).rowcount

        report(f"{role}: first page, by SQL", first_page)
        report(f"{role}: one student in {len(STUDENT_VIEWS)} views, by SQL", one_student)


def time_pages(address, role, login, password):
    browser = build_opener(ProxyHandler({}), HTTPCookieProcessor(CookieJar()))
    token = csrf_token(browser.open(f"{address}/sign-in").read().decode())
    browser.open(
        f"{address}/sign-in", urlencode({"csrf": token, "login": login, "password": password}).encode()
    )

    def fetch(path):
        assert "Student Nº" in browser.open(address + path).read().decode()

    for what, path in {
        "first page": "/",
        "one student": f"/student?id={student(1)}",
        "list sorted by name (no target)": "/?sort=name",
        "search of all students (no target)": f"/students?search={student(1)}",
    }.items():
        report(f"{role}: {what}, by web", lambda path=path: fetch(path))


def measure(url, admin_url, prefix):
    logins = {"registrar": f"{prefix}_office", "adviser": f"{prefix}_1"}
    with connect(with_parts(admin_url, database_name(url))) as admin, serving(url) as address:
        passwords = set_up_roles(admin, prefix, {role: [login] for role, login in logins.items()})
        try:
            print(f"The target is {TARGET_MS} ms.")
            for role, login in logins.items():
                time_sql(with_parts(url, user=login, password=passwords[login]), role)
                time_pages(address, role, login, passwords[login])
        finally:
            roles = ", ".join([*logins.values(), f"{prefix}_registrar, {prefix}_adviser, {prefix}_bi"])
            admin.execute(f"DROP OWNED BY {roles}; DROP ROLE {roles}")


def main(students=100_000):
    with temporary_databases() as databases:
        url = databases.new()
        print(f"Writing {students:,} current students, 365 runs and 12 scores each ...", flush=True)
        build(url, students, databases.owner)
        measure(url, databases.admin_url, databases.owner)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
