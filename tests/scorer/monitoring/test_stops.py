"""What a stop does, through whole nights on Postgres."""

import pytest

LIST = "SELECT student_id, rank, run_id FROM student_risk.at_risk_list ORDER BY rank"
FINDINGS = "SELECT level, kind, subject FROM student_risk.findings WHERE kind <> 'fairness'"


def configure(site, old="", new="", more=""):
    path = site.cli.folder / "scorer.toml"
    path.write_text(path.read_text().replace(old, new) + more)


def test_a_truncated_source_changes_no_record_until_it_is_accepted(published_institution):
    site, count = published_institution, "SELECT count(*) FROM scorer.enrolments"
    path, before = site.college.write(site.cli.folder)["enrolments"], (site.query(LIST), site.query(count))
    configure(site, more='\n[sources.enrolments]\npath = "enrolments.csv"\n')
    path.write_text("".join(path.read_text().splitlines(keepends=True)[:-80]))

    stopped = site.cli("run")
    assert "have lost about 80 enrolments" in stopped.stderr and "places on the list" in stopped.stderr
    assert (site.query(LIST), site.query(count)) == before
    assert site.query("SELECT state, old FROM student_risk.list_status") == [("failed", True)]

    assert "Accepted: Since the last published run" in site.cli("run", "--accept-change").stderr
    assert site.query(count)[0][0] == before[1][0][0] - 80
    site.cli.ok("run")
    assert site.query("SELECT records_changed_on = as_of FROM student_risk.list_status") == [(True,)]


def test_recoded_categories_bring_a_new_champion_once_accepted(published_college):
    site = published_college
    site.query(
        """
        UPDATE scorer.enrolments SET attributes = attributes || jsonb_build_object(
            'fees_overdue', CASE attributes ->> 'fees_overdue' WHEN 'yes' THEN 'HOLD' ELSE 'CLEAR' END
        )
        """
    )
    assert "'fees_overdue'" in site.cli("run").stderr
    site.cli.ok("run", "--accept-change")
    decisions = site.query("SELECT decision, reason FROM student_risk.decisions ORDER BY decision_id")
    assert [decision for decision, _ in decisions] == ["promoted", "retired", "promoted"]
    assert "'fees_overdue'" in decisions[1][1]


@pytest.mark.parametrize("published", [True, False])
def test_a_column_that_no_stored_row_has_is_refused(new_site, tmp_path, published):
    site = new_site(published=published, folder=tmp_path)
    configure(site, "columns.work_hours", "columns.job_hours")
    assert "No stored row has the column 'job_hours'" in site.cli("run").stderr
    assert site.query(FINDINGS) == [("stop", "not_loaded", "job_hours")]
