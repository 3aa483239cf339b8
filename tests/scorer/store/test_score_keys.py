"""The keys that triggers enforce."""

import psycopg
import pytest

COPY_OF_A_PREDICTION = """
    INSERT INTO scorer.predictions (
        prediction_id, student_id, model_version, checkpoint, inputs_hash, risk, predicted_outcome,
        top_branch, probabilities, first_run, last_run
    )
    SELECT 999, {}, 'term_start', 0, 0.5, 'dropout', 'academic', '{{1}}', 1, 1 FROM scorer.predictions LIMIT 1
"""
COUNTS = "SELECT (SELECT count(*) FROM scorer.predictions), (SELECT count(*) FROM scorer.contributions)"


def test_no_row_can_lose_or_lack_its_parent(published_college):
    published_college.query("DELETE FROM scorer.decisions")
    for statement in (
        COPY_OF_A_PREDICTION.format("'nobody', model_version"),
        COPY_OF_A_PREDICTION.format("student_id, 99"),
        "INSERT INTO scorer.contributions VALUES (999, '{1}')",
        "INSERT INTO scorer.reasons VALUES (999, '{a}', '{a}', '{a}', '{1}')",
        "UPDATE scorer.predictions SET prediction_id = 999 WHERE prediction_id = 1",
        "UPDATE scorer.predictions SET model_version = 99",
        "DELETE FROM scorer.model_versions",
    ):
        with pytest.raises(psycopg.errors.ForeignKeyViolation, match="needs its row in"):
            published_college.query(statement)
    published_college.query(COPY_OF_A_PREDICTION.format("student_id, model_version"))
    assert published_college.query(COUNTS) == [(301, 300)]


def test_deleting_students_deletes_all_of_their_scores(published_college):
    published_college.query(
        "DELETE FROM scorer.students WHERE student_id IN (SELECT student_id FROM scorer.listings)"
    )
    assert published_college.query(COUNTS) == [(270, 270)]
    orphans = "SELECT prediction_id FROM scorer.reasons EXCEPT SELECT prediction_id FROM scorer.predictions"
    assert published_college.query(orphans) == []
