"""Writes students and a history of runs straight into the tables, with no model behind them.

Student number 1 has the highest risk, and so on down. Tests of the readers' side get known answers from it in
a blink, and the benchmark gets a large college.
"""

import json

from psycopg import sql

from scorer.scoring.summaries import write_summaries

CONFIG = {"target": {"kind": "persistence", "horizon": 2}, "worker": {"time_zone": "UTC"}}

RECORDS = """
INSERT INTO scorer.terms VALUES
    ('past', current_date - 200, current_date - 100, true),
    ('now', current_date - 60, current_date - 20, true),
    ('summer', current_date - 10, current_date + 20, false),
    ('next', current_date + 30, current_date + 130, true);
CREATE TEMPORARY TABLE numbered ON COMMIT DROP AS
    SELECT number, lpad(number::text, 7, '0') AS student_id FROM generate_series(1, {students}) AS number
    ORDER BY md5(number::text);
INSERT INTO scorer.students (student_id, name, loaded_at)
    SELECT student_id, 'Student Nº' || student_id, now() - interval '1 hour' FROM numbered;
INSERT INTO scorer.enrolments SELECT student_id, term FROM numbered, unnest(ARRAY['past', 'now']) AS term;
INSERT INTO scorer.advisers SELECT student_id, ({advisers}::text[])[1 + number % {caseloads}] FROM numbered;

INSERT INTO scorer.runs (
    as_of, replay, status, started_at, read_at, finished_at, term_code, students_scored, students_listed,
    config, code_version, time_zone, further_study, horizon
)
    SELECT current_date - ({nights} - night), false, 'succeeded', now(), now(), now(), 'now', {students},
        {students} / 10, {config}, '0', 'UTC', false, 2
    FROM generate_series(1, {nights}) AS night ORDER BY night;
INSERT INTO scorer.run_targets
    SELECT run_id, 'main', 'persistence', 'being neither enrolled nor graduated 2 main terms on'
    FROM scorer.runs;
INSERT INTO scorer.bands SELECT run_id, position, band, lowest FROM scorer.runs, (
    VALUES (1, 'Contact first', 0.95), (2, 'Contact soon', 0.9), (3, 'Keep in view', 0.75), (4, 'Routine', 0)
) AS bands (position, band, lowest);
INSERT INTO scorer.model_versions (
    run_id, family, checkpoint, status, classes, branches, baseline, config, signature, fingerprint, examples,
    libraries, metrics, holds_rows, artifact
) VALUES (
    1, 'branchnet', 'term_end', 'champion', '{{dropout,enrolled,graduate}}', '{{academic,engagement}}', -1,
    '{{}}', '', '', 1000, '{{}}', '{{"calibration": [{{"n": 1000, "predicted": 0.2, "observed": 0.2}}]}}',
    false, 'weights'
);

-- Each score is a tenth lower than the one after it. The last is the published run's own.
CREATE TEMPORARY TABLE spans ON COMMIT DROP AS
    SELECT step, first_run, lead(first_run) OVER (ORDER BY step) - 1 AS last_run
    FROM generate_series(1, {scores}) AS step,
        LATERAL (SELECT 1 + (step - 1) * ({nights} - 1) / ({scores} - 1) AS first_run) AS spread;
INSERT INTO scorer.predictions (
    prediction_id, student_id, term_code, checkpoint, model_version, inputs_hash, programme, risk,
    predicted_outcome, top_branch, probabilities, first_run, last_run
)
    SELECT row_number() OVER (), student_id, 'now', 'term_end', 1, 0, 'Programme ' || number % {programmes},
        risk, 'enrolled', 'academic', ARRAY[risk, (1 - risk) * 0.75, (1 - risk) * 0.25], first_run, last_run
    FROM (
        SELECT *, (1 - (number - 0.5) / {students})::float8 * 0.9 ^ ({scores} - step) AS risk
        FROM spans, numbered ORDER BY step, md5(student_id)
    ) AS scores;
INSERT INTO scorer.contributions
    SELECT prediction_id, ARRAY[ln(risk / (1 - risk)) + 1.25, -0.25] FROM scorer.predictions;
INSERT INTO scorer.reasons
    SELECT prediction_id, '{{passed,logins}}', '{{academic,engagement}}',
        '{{"passed 2 of 6 units; typical is 5","no sign-in for 3 weeks"}}', '{{0.8,0.3}}'
    FROM scorer.predictions WHERE coalesce(last_run, {nights}) > {nights} - 90;

-- The top tenth is listed: odd numbers all along, even ones since last night. The next tenth has dropped off.
INSERT INTO scorer.listings (student_id, rank, group_rank, first_run)
    SELECT student_id, number, number, CASE WHEN number % 2 = 1 THEN 1 ELSE {nights} END
    FROM numbered WHERE number <= {students} / 10;
INSERT INTO scorer.listings (student_id, rank, group_rank, first_run, last_run, left_because)
    SELECT student_id, number, number, 1, {nights} - 1, 'below_cut'
    FROM numbered WHERE number > {students} / 10 AND number <= {students} / 5;
"""


def student(number):
    return f"{number:07d}"


def invent_history(connection, advisers, students=200, nights=10, scores=2, programmes=2):
    """Student number n belongs to `advisers[n % len(advisers)]`."""
    sizes = {"students": students, "nights": nights, "scores": scores, "programmes": programmes}
    script = sql.SQL(RECORDS).format(
        advisers=list(advisers), caseloads=len(advisers), config=json.dumps(CONFIG), **sizes
    )
    with connection.transaction():
        connection.execute(script)
        write_summaries(connection, nights)
        connection.execute("CALL scorer.note_publication()")


def invent_details(connection):
    """Gives each student an email, a phone and a hall to show, and one reason a next step."""
    shown = {
        "contact": {"email": "E-mail", "phone": "Mobile", "show": ["hall_code"]},
        "columns": {
            "hall_code": {"label": "Hall", "labels": {"N": "North Hall"}},
        },
    }
    connection.execute("UPDATE scorer.runs SET config = %s", [json.dumps(CONFIG | shown)])
    connection.execute("INSERT INTO scorer.actions VALUES ('passed', 'Book a study skills session')")
    connection.execute("""
        UPDATE scorer.students SET attributes = jsonb_build_object(
            'E-mail', 's' || student_id || '@example.edu', 'Mobile', '+44 (0)1632 9' || right(student_id, 5),
            'hall_code', 'N', 'religion', 'Never shown'
        )
    """)


DURING_THE_TERM = """
INSERT INTO scorer.course_progress (student_id, term_code, course, tracked, last_active_on, missed,
    mean_score, class_mean_score)
    SELECT student_id, 'now', course, course = 'MATH 101' AND student_id <> '0000003',
        current_date - 52, 1, 41, 66
    FROM scorer.advisers, unnest('{MATH 101,ART 7}'::text[]) AS course WHERE student_id <= '0000003';
INSERT INTO scorer.missed_work (student_id, term_code, course, assignment, due_on)
    VALUES ('0000001', 'now', 'MATH 101', 'Problem set 2', current_date - 30);
INSERT INTO scorer.class_weeks (term_code, course, week_starts_on, active_days)
    SELECT 'now', 'MATH 101', current_date - 60 + 7 * week, 3.5 FROM generate_series(0, 2) AS week;
INSERT INTO scorer.activity
    VALUES ('0000001', 'now', 'MATH 101', 'clicks',
        ARRAY[current_date - 60, current_date - 59, current_date - 52], '{1,1,1}');
UPDATE scorer.predictions SET checkpoint = 'in_term' WHERE student_id <= '0000003';

-- The last run could not score the second target.
INSERT INTO scorer.run_targets SELECT max(run_id) - 1, 'pass', 'courses', 'failing a course' FROM scorer.runs;
INSERT INTO scorer.predictions (
    prediction_id, student_id, term_code, checkpoint, model_version, inputs_hash, risk, predicted_outcome,
    top_branch, probabilities, first_run, target
) VALUES (-1, '0000001', 'now', 'in_term', 1, 0, 0.37, 'passed', 'academic', '{0.37,0.63}', 1, 'pass');
"""


def invent_term(connection):
    """Gives students 1 to 3 courses. The first also has activity, missed work and a second, old risk."""
    connection.execute(DURING_THE_TERM)
