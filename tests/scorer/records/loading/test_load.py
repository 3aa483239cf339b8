from concurrent.futures import ThreadPoolExecutor
from time import sleep

import pandas as pd
import pytest

from scorer.advising.privacy import erase
from scorer.config import parse_config
from scorer.errors import ScorerError
from scorer.records.loading import load_table, read_table, unchanged, writing
from scorer.store.connection import connect

ENROLMENTS = "student_id,term_code,programme,attendance,logins\n"
RECORDED = {
    "target": {
        "kind": "recorded",
        "column": "Result",
        "classes": ["Left", "Stayed"],
        "at_risk": "left",
        "checkpoints": [{"name": "entry"}, {"name": "midterm", "reached": "mark"}],
    },
    "records": {"students": {"number_rows": True}},
    "columns": {
        "age": {"kind": "number", "branch": "a"},
        "mark": {"kind": "number", "branch": "a", "known": "midterm"},
        "absences": {"kind": "number", "branch": "a", "known": "midterm"},
    },
}


@pytest.fixture
def recorded(blank_loader):
    blank_loader.config = parse_config(RECORDED)
    blank_loader.load("students", "age,mark,absences,Result\n18,7,0,LEFT\n19,8,1,stayed\n20,,,\n")
    return blank_loader


def counts(report):
    return report.added, report.changed, report.unchanged, report.removed


def test_only_the_configs_columns_are_stored(loader):
    assert loader.load("students").ignored == ("ssn",)
    assert "000-00" not in str(loader.stored("students"))
    assert loader.stored("students")[0] == {
        "student_id": "0012345",
        "name": "Conceição, João",
        "outcome": None,
        "attributes": {"region": "São Tomé", "bursary": "yes", "income": 12500.5, "entry_score": 71.5},
    }


def test_a_column_taken_out_of_the_config_goes_at_the_next_load(loader):
    columns = {name: column for name, column in loader.config.columns.items() if name != "income"}
    loader.config = loader.config.model_copy(update={"columns": columns})
    loader.load("students")
    assert loader.values("students", "income") == [None] * 4


def test_a_long_awkward_column_name_works(loader):
    name = '100% "of" {it}; it\'s \\ %s ' * 4 + "é"
    loader.configure(columns={name: {"record": "enrolments", "kind": "category", "branch": "a"}})
    table = pd.DataFrame(
        [["12345", "2023-FA", "Art", 1, 2, "x"]], columns=[*ENROLMENTS.strip().split(","), name]
    )
    load_table(loader.connection, loader.config, "enrolments", table, "a table")
    loader.load("courses")
    assert "x" in loader.values("enrolments", name)


def test_rows_are_counted_and_only_changed_ones_are_dated_again(loader):
    dates = "SELECT array_agg(loaded_at ORDER BY student_id) FROM scorer.students"
    (before,) = loader.connection.execute(dates).fetchone()
    content = loader.sample("students").replace("71.5", "72") + "99,New,,North,no,1,2\n"
    assert counts(loader.load("students", content)) == (1, 1, 3, 0)
    (after,) = loader.connection.execute(dates).fetchone()
    assert after[0] > before[0]
    assert after[1:4] == before[1:]


def test_a_dry_run_counts_the_same_and_writes_nothing(loader):
    loader.load("enrolments")
    before, content = (
        loader.stored("enrolments"),
        ENROLMENTS + "12345,2023-FA,Art,1,1\n0020002,2023-FA,Art,1,1\n",
    )
    assert counts(loader.load("enrolments", content, replace=True, dry_run=True)) == (1, 1, 0, 2)
    assert loader.stored("enrolments") == before
    assert counts(loader.load("enrolments", content, replace=True)) == (1, 1, 0, 2)
    assert [row["term_code"] for row in loader.stored("enrolments")].count("2024-SP") == 2


def test_outcomes_that_give_their_kind_may_be_headed_as_other_files_are(loader):
    awards = {"student_id": "id", "term_code": "degree_term", "default_kind": "award"}
    loader.configure(records={"outcomes": awards, "enrolments": {"student_id": "id", "term_code": "term"}})
    loader.load("outcomes", "student_id,term_code,kind\n12345,2024-SP,withdrawn\n")
    assert loader.load("outcomes", "id,term,kind\n0020001,2024-SP,transfer\n").assumed_kind is None
    # Enrolments loaded by mistake must not become awards.
    assert 'no column "degree_term"' in loader.refusal("outcomes", "id,term\n0012345,2024-SP\n")
    report = loader.load("outcomes", "id,degree_term,term\n0012345,2024-SP,2023-FA\n")
    assert (report.assumed_kind, report.absent) == ("award", ("known_on",))
    assert [(row["term_code"], row["kind"]) for row in loader.stored("outcomes")] == [
        ("2024-SP", kind) for kind in ("award", "transfer", "withdrawn")
    ]


def test_advisers_may_name_the_id_as_the_students_file_does(loader):
    loader.configure(records={"students": {"student_id": "id"}})
    assert loader.load("advisers", "id,adviser\n12345,ana\n").added == 1


def test_replacing_awards_leaves_withdrawals(loader):
    loader.load("outcomes", "student_id,term_code,kind\n12345,2024-SP,award\n0020001,2024-SP,Withdrawn\n")
    loader.configure(records={"outcomes": {"default_kind": "award"}})
    assert counts(loader.load("outcomes", "student_id,term_code\n0012345,2024-SP\n", replace=True)) == (
        1,
        0,
        0,
        1,
    )
    assert [row["kind"] for row in loader.stored("outcomes")] == ["award", "withdrawn"]


def test_replacing_withdrawals_leaves_awards(loader):
    loader.load("outcomes", "student_id,term_code,kind\n12345,2024-SP,award\n0020001,2024-SP,transfer\n")
    loader.load("outcomes", "student_id,term_code,kind\n0012345,2024-SP,withdrawn\n", replace=True)
    assert sorted(row["kind"] for row in loader.stored("outcomes")) == ["award", "withdrawn"]


def test_replacing_students_or_terms_never_takes_the_history(loader):
    loader.load("enrolments")
    header = "student_id,region,bursary,income,entry_score\n"
    assert loader.load("students", header + "99,,,,\n", replace=True).removed == 1
    terms = "".join(loader.sample("terms").splitlines(keepends=True)[:2])
    assert loader.load("terms", terms, replace=True).removed == 2
    assert len(loader.stored("enrolments")) == 5


def test_replacing_removes_a_current_student_and_keeps_past_ones(recorded):
    assert recorded.load("students", "student_id,age\nnew,30\n", replace=True).removed == 1
    assert recorded.values("students", "age") == [18, 19, 30]


def test_advisers_take_the_spelling_of_their_login(loader):
    login = loader.connection.info.user
    loader.load("advisers")
    assert counts(loader.load("advisers", f"student_id,adviser\n12345,{login.upper()}\n", replace=True)) == (
        0,
        1,
        0,
        2,
    )
    assert loader.stored("advisers") == [{"student_id": "12345", "adviser": login}]


def test_all_bad_rows_are_reported_together(loader):
    rows = ["12345,2023-fa,Art,x,1", "012345,2023-FA,Art,1,1", "12345,2031-FA,Art,1,y", ",2024-SP,Art,1,1"]
    lines = loader.refusal("enrolments", ENROLMENTS + "\n".join(rows)).splitlines()
    assert "5 faults" in lines[0]
    assert [line.split(":")[0].strip() for line in lines[1:]] == [
        'line 2, column "attendance"',
        'line 3, column "student_id"',
        'line 4, column "term_code"',
        'line 4, column "logins"',
        'line 5, column "student_id"',
    ]


def test_a_flood_of_one_fault_does_not_hide_another(loader):
    rows = [f"nobody{number},2023-FA,Art,1,1" for number in range(500)]
    message = loader.refusal("enrolments", ENROLMENTS + "\n".join([*rows, "12345,2023-FA,Art,x,1"]))
    assert 'line 502, column "attendance"' in message
    assert message.endswith("and 490 more")


def test_identical_rows_are_kept_once_and_different_ones_name_both_lines(loader):
    content = ENROLMENTS + "12345,2023-FA,Art,,1\n12345,2024-SP,Art,1,1\n12345,2023-FA,ART,,1.0\n"
    report = loader.load("enrolments", content)
    assert (report.added, report.repeated) == (2, 1)
    assert 'line 4, column "attendance": differs from line 2' in loader.refusal(
        "enrolments", content.replace(",,1.0", ",1,1")
    )


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("X,2024-09-02,2024-12-01,yes", "is also when term 2024-FA starts"),
        ("X,2025-09-02,2025-09-02,yes", 'is not after "starts_on"'),
        ("X,2025-09-02,2025-12-02,maybe", "is not yes or no"),
        ("X,,2025-12-02,yes", "is empty"),
    ],
)
def test_a_bad_calendar_is_refused(loader, row, cause):
    assert cause in loader.refusal("terms", f"term_code,starts_on,results_on,required\n{row}\n")


def test_outcomes_may_have_the_institutions_own_codes(loader):
    content = "student_id,term_code,kind\n12345,2024-SP,GR\n"
    assert "records.outcomes.kinds" in loader.refusal("outcomes", content)
    loader.configure(records={"outcomes": {"kinds": {"gr": "award"}}})
    loader.load("outcomes", content)
    assert loader.stored("outcomes")[0]["kind"] == "award"


def test_a_recorded_outcome_is_one_of_the_classes(recorded):
    assert [row["outcome"] for row in recorded.stored("students")] == ["Left", "Stayed", None]
    assert "'Gone' is not one of target.classes" in recorded.refusal("students", "age,Result\n18,Gone\n")
    assert "is a lookup that failed" in recorded.refusal("students", "age,Result\n18,#N/A\n")
    assert "recorded target" in recorded.refusal("enrolments", None)


def test_a_file_may_lack_the_outcome_and_a_whole_later_checkpoint(recorded):
    report = recorded.load("students", "age\n21\n")
    assert report.absent == ("mark", "absences", "student_id", "Result")
    assert recorded.stored("students")[0]["outcome"] == "Left"
    assert recorded.stored("students")[0]["attributes"] == {"age": 21, "mark": 7, "absences": 0}


@pytest.mark.parametrize(
    ("header", "missing"),
    [
        ("age,mark,x", "absences"),
        ("age,marks,x", "mark"),
        ("age,Reslut,x", "Result"),
        ("age,studnt_id,x", "student_id"),
    ],
)
def test_a_misspelt_header_never_drops_a_column(recorded, header, missing):
    assert f'no column "{missing}"' in recorded.refusal("students", f"{header}\n1,2,3\n")


def test_made_ids_are_the_same_for_each_form_of_a_file(recorded):
    content = "Our students\n\nage;mark;absences;Result\n18;7;0;Left\n;;;\n19;8;1;Stayed\n20;;;\n"
    assert counts(recorded.load("students", content, name="file.TSV.gz")) == (0, 0, 3, 0)
    table = read_table(recorded.config, "students", recorded.folder / "file.csv")
    assert table["student_id"].tolist() == ["file-1", "file-2", "file-3"]
    table.loc[0, "Result"] = None
    assert counts(load_table(recorded.connection, recorded.config, "students", table, "x")) == (0, 1, 2, 0)


def test_a_demos_config_cannot_load_into_an_institutions_database(loader):
    loader.config = loader.config.model_copy(update={"demo": "simulated"})
    assert "demo" in loader.refusal("enrolments", None)


def test_an_erased_student_is_skipped_in_every_kind_of_record(loader):
    erase(loader.connection, "12345")
    for kind, rows in {"students": 1, "enrolments": 2, "courses": 2, "outcomes": 1, "advisers": 1}.items():
        report = loader.load(kind)
        assert report.erased == rows
        assert f"{rows} of erased students" in report.summary
        assert "12345" not in [row["student_id"] for row in loader.stored(kind)]


@pytest.mark.parametrize(("stored", "written"), [("AB12", "ab12"), ("ab12", "AB12"), ("Ab12", "AB12")])
def test_an_erased_student_is_skipped_in_a_file_that_has_their_id_in_another_case(loader, stored, written):
    loader.load("students", loader.sample("students").replace("0020001", stored))
    enrolments = loader.sample("enrolments").replace("0020001", written)
    assert loader.load("enrolments", enrolments).erased == 0
    erase(loader.connection, stored)
    assert loader.load("enrolments", enrolments).erased == enrolments.count(written)


def test_a_load_that_races_an_erasure_does_not_bring_the_student_back(loader, loading_url):
    waiting = "SELECT count(*) FROM pg_locks WHERE NOT granted AND pid = %s"
    with connect(loading_url) as eraser, ThreadPoolExecutor(1) as pool:
        with eraser.transaction():
            erase(eraser, "12345")
            load = pool.submit(loader.load, "students")
            while (
                not load.done()
                and not eraser.execute(waiting, [loader.connection.info.backend_pid]).fetchone()[0]
            ):
                sleep(0.01)
        assert load.result().erased == 1
    assert len(loader.stored("students")) == 3


@pytest.mark.parametrize("being_read", [False, True])
def test_a_bulk_load_keeps_the_foreign_keys_and_does_not_wait_for_readers(
    loader, loading_url, monkeypatch, being_read
):
    monkeypatch.setattr(writing, "BULK_ROWS", 1)
    keys = "SELECT oid, conname, pg_get_constraintdef(oid) FROM pg_constraint WHERE contype = 'f' ORDER BY 2"
    before = loader.connection.execute(keys).fetchall()
    loader.connection.execute("SET lock_timeout = '2s'")
    with connect(loading_url) as reader, reader.transaction():
        if being_read:
            reader.execute("SELECT FROM scorer.terms")
        assert loader.load("enrolments").added == 5
    after = loader.connection.execute(keys).fetchall()
    assert [key[1:] for key in after] == [key[1:] for key in before]
    assert (after == before) == being_read


def test_loads_work_through_pgbouncer(loader, loading_url, pooled):
    with pooled(loading_url) as url, connect(url) as loader.connection:
        assert loader.load("enrolments").added == 5
        assert loader.load("courses").added == 8


def test_a_table_of_lists_is_refused(loader):
    table = pd.DataFrame({"student_id": ["12345"], "adviser": [["a", "b"]]})
    with pytest.raises(ScorerError, match='column "adviser" holds list'):
        load_table(loader.connection, loader.config, "advisers", table, "a table")


def test_an_empty_adviser_ends_the_assignment(loader):
    loader.load("advisers")
    assert counts(loader.load("advisers", "student_id,adviser\n12345,\n0020002,\n")) == (0, 0, 1, 1)
    assert [row["student_id"] for row in loader.stored("advisers")] == ["0012345", "0020001"]


def test_ids_that_lost_their_zeros_do_not_become_new_students(recorded):
    def ids(zeros, count):
        return "student_id,age\n" + "".join(f"{zeros}{number + 1},20\n" for number in range(count))

    recorded.load("students", ids("00", 9))
    assert "under other ids" in recorded.refusal("students", ids("", 9))
    assert recorded.load("students", ids("", 1)).added == 1


def test_a_note_does_not_pass_for_a_numbered_student(recorded):
    recorded.configure(columns={name: {"kind": "category", "branch": "a"} for name in "abcd"})
    content = "a,b,c,d,age\n(code),,,,\n" + "1,2,3,4,20\n" * 9
    assert "line 2: has too few values" in recorded.refusal("students", content)


def test_the_report_counts_the_stored_rows_that_a_full_export_lacks(loader):
    loader.load("enrolments")
    fewer = loader.sample("enrolments").replace("12345,2024-SP,Fine Art,1,3\n", "")
    assert "lacks: 1. They were kept. If the file is a full export, load it with --replace" in str(
        loader.load("enrolments", fewer)
    )
    assert loader.load("enrolments", fewer, replace=True).lacking == 0


def test_a_setting_says_which_of_a_students_rows_is_the_main_one(loader):
    rows = ["12345,2023-FA,Law,1,1,joint", "12345,2023-FA,Art,1,1,MAIN", "0012345,2023-FA,Law,1,1,minor"]
    content = ENROLMENTS.replace("\n", ",registration\n") + "\n".join(rows)
    assert "records.enrolments.main_row" in loader.refusal("enrolments", content)
    loader.configure(records={"enrolments": {"main_row": {"registration": "main"}}})
    loader.load("enrolments", content)
    assert loader.values("enrolments", "programme") == ["Law", "Art"]
    assert "differs from line 3" in loader.refusal("enrolments", content + "\n12345,2023-FA,Law,1,1,main")


def test_codes_with_no_label_are_named_and_renumbered_ones_refused(recorded):
    labels = {"1": "school", "2": "abroad", "39": "mature", "42": "transfer"}
    recorded.configure(columns={"route": {"kind": "category", "branch": "a", "labels": labels}})

    def cohort(*codes):
        return "age,route\n" + 10 * "".join(f"20,{code}\n" for code in codes)

    assert "codes with no label (3, 4), and no row has 39, 42" in recorded.refusal(
        "students", cohort(1, 2, 3, 4)
    )
    assert recorded.load("students", cohort(1, 2, 39, 42, 7)).unlabelled == {"route": ["7"]}
    assert recorded.load("students", cohort("School", "mature", "other")).unlabelled == {"route": ["other"]}


@pytest.mark.parametrize("kind", ["students", "enrolments", "courses"])
def test_an_unchanged_file_is_not_staged_again_unless_its_stored_rows_were_touched(loader, monkeypatch, kind):
    monkeypatch.setattr(unchanged, "FEWEST_ROWS", 1)
    staged, stage = [], writing.stage
    monkeypatch.setattr(writing, "stage", lambda *given: (staged.append(len(given[1].chosen)), stage(*given)))
    loader.load(kind)
    stored = loader.stored(kind), loader.stored("enrolments")
    staged.clear()
    assert counts(loader.load(kind, replace=True)) == (0, 0, len(stored[0]), 0)
    assert not staged
    table = "students" if kind == "students" else "enrolments"
    loader.connection.execute(f"UPDATE scorer.{table} SET attributes = '{{}}' WHERE student_id = '0012345'")
    loader.load(kind)
    assert (loader.stored(kind), loader.stored("enrolments")) == stored


def test_only_the_terms_that_have_changed_are_staged(loader, monkeypatch):
    monkeypatch.setattr(unchanged, "FEWEST_ROWS", 1)
    loader.load("enrolments")
    staged, stage = [], writing.stage
    monkeypatch.setattr(writing, "stage", lambda *given: (staged.append(len(given[1].chosen)), stage(*given)))
    swapped = loader.sample("enrolments").replace("0.875,98", "1,98").replace("Art,1,3", "Art,0.875,3")
    assert counts(loader.load("enrolments", swapped, replace=True)) == (0, 2, 3, 0)
    assert staged == [2]
