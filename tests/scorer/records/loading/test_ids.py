"""One person, one id: reformatted ids, erasures under other spellings, duplicates and merging."""

import random

import pandas as pd
import pytest

from scorer.advising.privacy import erase, held_on
from scorer.config import parse_config
from scorer.errors import ScorerError
from scorer.records.loading.duplicates import duplicate_findings, stored_duplicates
from scorer.records.loading.merging import merge_ids
from scorer.records.loading.sources import load_sources, refresh_sources
from scorer.store.student_tables import student_tables

NOTE = "INSERT INTO scorer.outreach (student_id, channel, note) VALUES (%s, 'phone', %s)"
HEADER = "student_id,name,region,bursary,income,entry_score\n"
FORMS = {
    "no letter": lambda number: f"{number:07}",
    "a bare number": str,
    "lower case": lambda number: f"s{number:07}",
    "another letter": lambda number: f"T-{number:05}",
    "an address": lambda number: f"S{number:07}@college.example",
}


def usual(number):
    return f"S{number:07}"


def students(form=usual, numbers=range(95, 125), people=0):
    """Other `people` have other names and values under the same numbers."""
    rows = []
    for number in numbers:
        rng = random.Random(number + people)
        region, income, score = rng.choice("NESW"), rng.randrange(90_000), rng.randrange(100)
        rows.append(f"{form(number)},Person {number + people},{region},no,{income},{score}\n")
    return HEADER + "".join(rows)


def ids(loader, kind="students"):
    return [row["student_id"] for row in loader.stored(kind)]


def merge(loader, old, new=None, **options):
    return merge_ids(loader.connection, loader.config, old, new, **options)


def as_the_release_erased(loader):
    loader.connection.execute("UPDATE scorer.erasures SET any_case_hash = NULL, any_zeros_hash = NULL")


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_reformatted_ids_are_refused_and_can_be_carried_over(blank_loader, form):
    loader = blank_loader
    loader.load("students", students())
    loader.connection.execute(NOTE, [usual(96), "Rang"])
    erase(loader.connection, usual(99))
    as_the_release_erased(loader)
    assert "--carry-ids" in loader.refusal("students", students(form))
    report = loader.load("students", students(form), carry_ids=True)
    assert (report.carried, report.added, report.unchanged, report.erased) == (29, 0, 29, 1)
    assert ids(loader, "outreach") == [form(96)]
    for content in (students(form), students()):
        assert loader.load("students", content).written == 0
    assert set(ids(loader)) == {form(number) for number in range(95, 125) if number != 99}


def test_a_source_with_reformatted_ids_stops_the_night_and_names_nobody(blank_loader):
    loader, path = blank_loader, blank_loader.folder / "source.csv"
    loader.load("students", students())
    path.write_text(students(str))
    loader.configure(sources={"students": {"path": str(path)}})
    with pytest.raises(ScorerError, match="scorer load sources` with --carry-ids") as caught:
        refresh_sources(loader.connection, loader.config)
    assert "S00" not in str(caught.value)
    assert load_sources(loader.connection, loader.config, carry_ids=True)[0].carried == 30


@pytest.mark.parametrize("named", [True, False])
def test_ids_of_a_new_system_are_known_by_the_values_and_need_a_file(blank_loader, named):
    loader = blank_loader
    if not named:
        loader.configure(records={"students": {}})
    loader.load("students", students())
    erase(loader.connection, usual(99))

    def renumbered(number):
        return f"X{number * 7919 % 1009}"

    assert "scorer merge --file" in loader.refusal("students", students(renumbered), carry_ids=True)
    pairs = pd.DataFrame([(usual(n), renumbered(n)) for n in range(90, 125)], columns=["Old ID", "New ID"])
    report = merge(loader, pairs)
    assert (report.renamed, report.erased, report.unknown) == (29, 1, 5)
    assert loader.load("students", students(renumbered)).written == 0
    assert merge(loader, pairs).unchanged == 29


@pytest.mark.parametrize("form", ["no letter", "another letter"])
def test_other_people_with_the_same_numbers_are_loaded(blank_loader, form):
    blank_loader.load("students", students())
    assert blank_loader.load("students", students(FORMS[form], people=500)).added == 30


def test_the_user_can_say_that_look_alike_ids_are_other_people(blank_loader):
    blank_loader.load("students", students())
    assert blank_loader.load("students", students(FORMS["lower case"]), new_students=True).added == 30


def test_one_id_in_another_case_is_the_stored_student(blank_loader):
    blank_loader.load("students", students())
    assert blank_loader.load("students", students().replace("S0000100", "s0000100")).written == 0


@pytest.mark.parametrize("by_release", [False, True])
@pytest.mark.parametrize(
    ("erased", "written", "strip"),
    [
        ("S01717", "s01717", False),
        ("aB12cD", "AB12CD", False),
        ("0012345", "12345", True),
        ("00aB1", "0AB1", True),
    ],
)
def test_an_erased_student_stays_out_under_any_spelling(blank_loader, erased, written, strip, by_release):
    loader = blank_loader
    loader.load("students", students(lambda number: f"00{number}") + f"{erased},Gone,,,,\n")
    erase(loader.connection, erased)
    if by_release:
        as_the_release_erased(loader)
    loader.configure(records={"strip_leading_zeros": strip})
    report = loader.load("students", students(lambda number: f"00{number}") + f"{written},Gone,,,,\n")
    assert (report.erased, report.written) == (1, 0)


def test_erasing_one_student_spares_another_whose_id_differs_in_zeros_or_case(blank_loader):
    content = HEADER + "007,A,,,,\nab,B,,,,\nAB,C,,,,\n"
    blank_loader.load("students", content)
    for each in ("007", "ab"):
        erase(blank_loader.connection, each)
    blank_loader.load("students", content + "7,D,,,,\n")
    assert ids(blank_loader) == ["7", "AB"]


def test_a_likely_duplicate_is_reported_until_it_is_merged(blank_loader):
    loader = blank_loader
    loader.load("students", students())
    twin = students(lambda _: "N1", [100]).replace("Person 100", '"100, PÉRSON"')
    report = loader.load("students", twin)
    assert report.duplicates == stored_duplicates(loader.connection) == [["N1", usual(100)]]
    assert "scorer merge" in str(report) and "N1" not in report.summary
    merge(loader, "N1", usual(100))
    assert stored_duplicates(loader.connection) == loader.load("students", twin).duplicates == []


def test_namesakes_are_told_apart_by_identifiers_that_are_never_stored(blank_loader):
    layout = {"name": "name", "identifiers": ["born"]}
    settings = {"target": {"kind": "persistence"}, "columns": {}, "records": {"students": layout}}
    blank_loader.config = parse_config(settings)
    rows = [f"{number},Name {number % 100},2000-{number:03}\n" for number in range(300)]
    report = blank_loader.load("students", "student_id,name,born\n" + "".join(rows) + "x,Name 7,2000-107\n")
    assert report.duplicates == [["107", "x"]]
    assert "2000-" not in str(blank_loader.stored("students"))


def test_a_merge_and_a_load_that_follows_it_store_the_same(loader):
    files = {
        kind: loader.sample(kind) for kind in ("students", "enrolments", "courses", "outcomes", "advisers")
    }
    files["activity"] = "student_id,occurred_on,kind,term_code,amount\n" + "".join(
        f"{who},2023-10-0{day},page,2023-FA,{day}\n"
        for who, day in [("12345", 1), ("12345", 2), ("0012345", 2)]
    )
    files["coursework"] = (
        "student_id,term_code,course,assignment,due_on,submitted_on,graded_on,score\n"
        "0012345,2023-FA,CHEM 101,Lab,,2023-10-01,,8\n12345,2023-FA,CHEM 101,Lab,,,,\n"
    )
    for kind, content in files.items():
        loader.load(kind, content)
    assert merge(loader, "0012345", "12345", dry_run=True).joined == 1
    assert "0012345" in ids(loader)
    merge(loader, "0012345", "12345")
    held = held_on(loader.connection, "0012345")
    assert held["students"][0]["name"] == "Zoë O'Neill"
    assert held["enrolments"][0]["attributes"].items() >= {"programme": "Nursing", "taken": 4}.items()
    assert (held["activity"][0]["amounts"], held["coursework"][0]["score"]) == ([1, 4], 8)
    for kind, content in files.items():
        assert "0012345" not in ids(loader, kind)
        report = loader.load(kind, content)
        assert not any(each.written for each in [report, *report.implied]), kind


def test_a_student_is_erased_under_every_id_that_they_had(loader):
    merge(loader, "0012345", "0020001")
    merge(loader, "0020001", "fresh")
    loader.connection.execute(NOTE, ["12345", "Shares with 0012345"])
    erase(loader.connection, "0020001")
    assert loader.stored("outreach")[0]["note"] == "Shares with [erased]"
    assert loader.load("students", loader.sample("students") + "FRESH,,,,,,\n").erased == 3
    with pytest.raises(ScorerError, match="run `scorer erase 12345`"):
        merge(loader, "0012345", "12345")


def test_several_ids_can_become_one_and_a_student_can_take_an_old_id_back(loader):
    loader.load("enrolments")
    report = merge(loader, pd.DataFrame({"old": ["12345", "0012345"], "new": "A"}))
    assert (report.renamed, report.joined) == (1, 1)
    merge(loader, "A", "12345")
    assert ids(loader, "enrolments") == ["0020001", "12345", "12345"]
    assert [row["old_id"] for row in loader.stored("merged_ids")] == ["0012345", "A"]


@pytest.mark.parametrize(
    ("pairs", "cause"),
    [
        ([("12345", "0012345"), ("0012345", "0020001")], "is also an old id"),
        ([("12345", "A"), ("12345", "B")], "is also given the id A"),
        ([("nobody", "12345")], "no student with the id 'nobody'"),
        ([("12345", "")], "is empty"),
    ],
)
def test_a_doubtful_merge_changes_nothing(loader, pairs, cause):
    before = loader.stored("students")
    with pytest.raises(ScorerError, match=cause):
        merge(loader, pd.DataFrame(pairs, columns=["old_id", "new_id"]))
    assert loader.stored("students") == before


def test_a_merge_keeps_contacts_and_history_with_one_place_on_the_list(office):
    old, new = "0000001", "0000002"
    office.query(NOTE, [old, "Rang"])
    # The new id has a state of its own, which must be worked out again.
    office.query("INSERT INTO scorer.contact_states (student_id) VALUES (%s)", [new])
    office.query("INSERT INTO scorer.likely_duplicates VALUES (%s, 1), (%s, 1)", [old, new])
    assert [finding.level for finding in duplicate_findings(office.connection())] == ["act"]
    assert f"{old} (" in office.cli().ok("merge")
    # The old id's history begins a run earlier.
    office.query("DELETE FROM scorer.predictions WHERE student_id = %s AND last_run IS NOT NULL", [new])
    runs = """
        SELECT run_id FROM scorer.predictions
        JOIN scorer.runs ON run_id BETWEEN first_run AND coalesce(last_run, run_id)
        WHERE student_id = ANY(%s) ORDER BY 1
    """
    scored = sorted(set(office.query(runs, [[old, new]])))
    office.query("CREATE TABLE scorer.later (student_id text, topic text, UNIQUE (topic, student_id))")
    office.query("INSERT INTO scorer.later VALUES (%s, 'a'), (%s, 'b'), (%s, 'a')", [old, old, new])

    assert "1 joined" in office.cli().ok("merge", old, new)
    assert office.query(runs, [[new]]) == scored
    assert office.query("TABLE scorer.later ORDER BY topic") == [(new, "a"), (new, "b")]
    assert office.ids("at_risk_list") == set(range(2, 21))
    assert office.query("SELECT student_id FROM student_risk.outreach") == [(new,)]
    assert office.ids("at_risk_list WHERE last_contact IS NOT NULL") == {2}
    assert duplicate_findings(office.connection()) == []
    for table in student_tables(office.connection()):
        if "student_id" in table.columns:
            assert not office.query(f"SELECT FROM scorer.{table.name} WHERE student_id = %s", [old])
    assert office.query("SELECT FROM pg_trigger WHERE tgenabled <> 'O'") == []
