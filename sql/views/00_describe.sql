CREATE SCHEMA IF NOT EXISTS student_risk;
COMMENT ON SCHEMA student_risk IS 'Early-warning scores, for people and BI tools to read.';

-- Comments on a view and its columns. Columns that mean the same everywhere need not be named.
CREATE PROCEDURE scorer.describe(view regclass, purpose text, columns jsonb DEFAULT '{}')
LANGUAGE plpgsql AS $$
DECLARE
    meanings jsonb := '{
        "student_id": "The student''s id, as loaded.",
        "name": "The student''s name, where one was loaded.",
        "adviser": "The database login of the student''s adviser.",
        "programme": "The student''s programme.",
        "term_code": "The term that was scored. NULL where there is no calendar.",
        "checkpoint": "The moment at which students were scored, which decides what the model could know.",
        "risk": "The estimated probability of the at-risk outcome, from 0 to 1.",
        "risk_change": "Risk now, less risk in the last run that is a week or more older. NULL if unscored then.",
        "recent_change": "As risk_change, but from the first score of a student who had none a week ago.",
        "plain_name": "The name in lower case, with no accents or punctuation, for searching and sorting.",
        "not_registered": "True for a student who is in the view not_registered.",
        "entry_key": "Optional and unique. A row that is sent twice with one key is refused the second time.",
        "band": "The band of risk that the run placed the student in.",
        "branch": "A group of related columns.",
        "top_branch": "The branch that raises the risk most.",
        "model_version": "The model, as numbered in model_versions.",
        "run_id": "The run, as numbered in runs.",
        "as_of": "The date of the data that the run read.",
        "counted_on": "The date of the figures. Rounded ones stand until ten students have changed.",
        "exact": "True for a login that may read every student. The figures of all others are rounded.",
        "simulated": "True when the students are made up, by the demo.",
        "author": "The database login that wrote the row.",
        "recorded_at": "When the row was written."
    }'::jsonb || columns;
    name text;
BEGIN
    EXECUTE format('COMMENT ON VIEW %s IS %L', view, purpose);
    FOR name IN SELECT attname FROM pg_attribute WHERE attrelid = view LOOP
        EXECUTE format('COMMENT ON COLUMN %s.%I IS %L', view, name, meanings ->> name);
    END LOOP;
END
$$;
