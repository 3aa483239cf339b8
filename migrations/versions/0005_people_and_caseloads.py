"""People with a role; their contacts' outcomes and follow-ups; stays on the list; names for searching."""

from alembic import op

revision = "0005"
down_revision = "0004"

AUTHOR = "CASE WHEN pg_has_role(SESSION_USER, CURRENT_USER, 'USAGE') THEN SESSION_USER ELSE CURRENT_USER END"

CONTACTS = f"""
ALTER TABLE scorer.outreach
    ADD outcome text,
    ADD follow_up_on date,
    ADD entry_key varchar(100),
    ALTER author SET DEFAULT {AUTHOR},
    ADD CONSTRAINT outreach_outcome_check
        CHECK (outcome IN ('reached', 'referred', 'declined', 'no_answer', 'left_message', 'wrong_details')),
    ADD CONSTRAINT outreach_follow_up_on_check CHECK (follow_up_on - contacted_on BETWEEN 0 AND 731),
    ADD UNIQUE (entry_key);
ALTER TABLE scorer.overrides
    ADD entry_key varchar(100), ADD UNIQUE (entry_key), ADD cancels bigint,
    ALTER author SET DEFAULT {AUTHOR};
-- Until now, a snooze took the place of an addition.
UPDATE scorer.overrides AS snooze SET cancels = (
    SELECT max(override_id) FROM scorer.overrides
    WHERE student_id = snooze.student_id AND override_id < snooze.override_id AND kind = 'add'
) WHERE kind = 'snooze';
ALTER TABLE scorer.listings
    ADD since date, ADD risen boolean NOT NULL DEFAULT false, ADD has_outcome boolean NOT NULL DEFAULT false;
ALTER TABLE scorer.runs ADD most_registered boolean NOT NULL DEFAULT false;
CREATE INDEX enrolments_term_code_idx ON scorer.enrolments (term_code);
CREATE INDEX students_outcome_idx ON scorer.students (student_id) WHERE outcome IS NOT NULL;
CREATE INDEX students_loaded_at_idx ON scorer.students (loaded_at) WHERE outcome IS NOT NULL;
CREATE INDEX outcomes_loaded_at_idx ON scorer.outcomes (loaded_at);

CREATE TABLE scorer.absentees (
    student_id text COLLATE "C" PRIMARY KEY REFERENCES scorer.students ON DELETE CASCADE,
    term_code text COLLATE "C" NOT NULL,
    last_risk double precision
);

CREATE TABLE scorer.strikes (
    contact_id bigint PRIMARY KEY REFERENCES scorer.outreach ON DELETE CASCADE,
    student_id text COLLATE "C" NOT NULL REFERENCES scorer.students ON DELETE CASCADE,
    reason text NOT NULL CHECK (length(trim(reason)) > 0 AND length(reason) <= 4000),
    author text NOT NULL DEFAULT {AUTHOR},
    recorded_at timestamptz NOT NULL DEFAULT now()
);

CREATE TABLE scorer.contact_states (
    student_id text COLLATE "C" PRIMARY KEY REFERENCES scorer.students ON DELETE CASCADE,
    last_attempt date,
    last_contact date,
    reached_at timestamptz,
    follow_up_on date
);
CREATE FUNCTION scorer.follow_contacts() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    PERFORM scorer.note_contacts(ARRAY(SELECT student_id FROM added));
    RETURN NULL;
END
$$;
CREATE TRIGGER follow_contacts AFTER INSERT ON scorer.outreach REFERENCING NEW TABLE AS added
    FOR EACH STATEMENT EXECUTE FUNCTION scorer.follow_contacts();
CREATE TRIGGER follow_contacts AFTER INSERT ON scorer.strikes REFERENCING NEW TABLE AS added
    FOR EACH STATEMENT EXECUTE FUNCTION scorer.follow_contacts();

CREATE TABLE scorer.visits (
    run_id integer NOT NULL,
    author text NOT NULL DEFAULT {AUTHOR},
    recorded_at timestamptz NOT NULL DEFAULT now()
);
CREATE INDEX visits_author_run_id_idx ON scorer.visits (author, run_id);

CREATE FUNCTION scorer.refuse_edit() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    RAISE insufficient_privilege USING MESSAGE = 'Rows can only be added to ' || TG_TABLE_NAME || '.';
END
$$;
"""

NAMES = r"""
ALTER TABLE scorer.students ADD plain_name text COLLATE "C" GENERATED ALWAYS AS (
    translate(
        CASE WHEN octet_length(name) = length(name) THEN lower(name COLLATE "C") ELSE
            replace(replace(replace(replace(translate(
                lower(regexp_replace(
                    normalize(replace(name, U&'\00B4', ''), NFKD),
                    '[\u0300-\u036f\u02b9-\u02bf\u2018\u2019\u200b-\u200f'
                        || '\u0591-\u05bd\u05bf-\u05c7\u0640\u064b-\u065f\u0670]',
                    '', 'g'
                ) COLLATE "default") COLLATE "C",
                U&'øłđðħəØŁĐÐĦƏẞÆŒÞ\0131\03C2\2010\2013\05BE\06CC\0649\06A9\0629'
                    || 'АБВГДЕЖЗИКЛМНОПРСТУФХЦЧШЩЪЫЬЭЮЯЄІЈЉЊЂЋЏҐΑΒΓΔΕΖΗΘΙΚΛΜΝΞΟΠΡΣΤΥΦΧΨΩ',
                U&'olddheolddheßæœþi\03C3---\064A\064A\0643\0647'
                    || 'абвгдежзиклмнопрстуфхцчшщъыьэюяєіјљњђћџґαβγδεζηθικλμνξοπρστυφχψω'
            ), 'ß', 'ss'), 'æ', 'ae'), 'œ', 'oe'), 'þ', 'th')
        END,
        '-,.''`', ' '
    )
) STORED;
CREATE INDEX students_plain_name_student_id_idx ON scorer.students (plain_name, student_id);
CREATE INDEX students_student_id_plain_name_idx ON scorer.students (student_id, plain_name)
"""

PEOPLE = """
CREATE TABLE scorer.people (login text PRIMARY KEY, email text, mailed_at timestamptz);
INSERT INTO scorer.people (login)
SELECT rolname FROM pg_roles, pg_namespace
WHERE nspname = 'student_risk' AND rolcanlogin AND NOT rolsuper AND pg_roles.oid <> nspowner
    AND has_schema_privilege(pg_roles.oid, pg_namespace.oid, 'USAGE')
"""

UNDO = """
DROP TABLE scorer.people;
DROP FUNCTION scorer.refuse_edit, scorer.follow_contacts CASCADE;
DROP TABLE scorer.visits, scorer.strikes, scorer.absentees, scorer.contact_states;
ALTER TABLE scorer.students DROP plain_name;
ALTER TABLE scorer.listings DROP since, DROP risen, DROP has_outcome;
ALTER TABLE scorer.runs DROP most_registered;
DROP INDEX scorer.enrolments_term_code_idx, scorer.students_outcome_idx;
DROP INDEX scorer.students_loaded_at_idx, scorer.outcomes_loaded_at_idx;
ALTER TABLE scorer.overrides DROP entry_key, DROP cancels, ALTER author SET DEFAULT SESSION_USER;
ALTER TABLE scorer.outreach
    DROP outcome, DROP follow_up_on, DROP entry_key,
    ALTER author SET DEFAULT SESSION_USER;
"""


def upgrade() -> None:
    op.execute(CONTACTS)
    op.execute(NAMES)
    op.execute(PEOPLE)


def downgrade() -> None:
    op.execute(UNDO)
