-- What staff record. They add rows through these views, and can change or delete none.
--
-- Postgres cannot insert through a view that is kept to a caseload, so a rule passes each new row to a plain view
-- that checks it. The rule must be named add_row, for `scorer migrate` to drop it.

-- Readers: staff, who may insert (student_id, contacted_on, channel, note, outcome, follow_up_on, entry_key)
CREATE OR REPLACE VIEW student_risk.outreach WITH (security_barrier) AS
SELECT
    contact_id,
    student_id,
    contacted_on,
    channel,
    note,
    author,
    recorded_at,
    outcome,
    follow_up_on,
    (outcome IS NULL OR outcome IN ('reached', 'referred', 'declined'))
        AND NOT EXISTS (SELECT FROM scorer.strikes WHERE contact_id = outreach.contact_id) AS reached,
    EXISTS (SELECT FROM scorer.strikes WHERE contact_id = outreach.contact_id) AS struck,
    entry_key
FROM scorer.outreach;

CALL scorer.keep_to_caseload('outreach');
CALL scorer.describe('student_risk.outreach', 'The log of contacts with students. Rows can only be added.', '{
    "contact_id": "Rises with each contact logged.",
    "contacted_on": "The day of the contact. The college''s today, unless given.",
    "channel": "meeting, phone, email, message or other.",
    "note": "What was said or agreed.",
    "outcome": "reached, referred, declined, no_answer, left_message or wrong_details. It may be left out.",
    "follow_up_on": "The day on which to get in touch again.",
    "reached": "True for the outcomes reached, referred and declined, and for none, unless struck out.",
    "struck": "True for a wrong entry, which counts for nothing. See struck_contacts."
}');

CREATE OR REPLACE VIEW scorer.writable_outreach AS
SELECT * FROM scorer.all_outreach
WHERE (SELECT sees_everyone FROM scorer.reader) OR student_id IN (SELECT * FROM scorer.own_caseload)
WITH CHECK OPTION;

CREATE RULE add_row AS ON INSERT TO student_risk.outreach DO INSTEAD
INSERT INTO scorer.writable_outreach (student_id, contacted_on, channel, note, outcome, follow_up_on, entry_key)
VALUES (
    new.student_id, coalesce(new.contacted_on, (SELECT today FROM student_risk.college)), new.channel,
    coalesce(new.note, ''), new.outcome, new.follow_up_on, new.entry_key
)
RETURNING writable_outreach.*;

CREATE OR REPLACE TRIGGER only_grows INSTEAD OF UPDATE OR DELETE ON student_risk.outreach
FOR EACH ROW EXECUTE FUNCTION scorer.refuse_edit();

-- Readers: staff, who may insert (contact_id, reason)
CREATE OR REPLACE VIEW student_risk.struck_contacts WITH (security_barrier) AS
SELECT contact_id, student_id, reason, author, recorded_at FROM scorer.strikes;

CALL scorer.keep_to_caseload('struck_contacts');
CALL scorer.describe('student_risk.struck_contacts', 'Contacts that were logged in error. Add a row to strike one out.', '{
    "contact_id": "The contact, as numbered in outreach.",
    "reason": "What was wrong with it."
}');

CREATE RULE add_row AS ON INSERT TO student_risk.struck_contacts DO INSTEAD
INSERT INTO scorer.strikes (contact_id, student_id, reason)
SELECT own.contact_id, own.student_id, new.reason FROM student_risk.outreach AS own
WHERE own.contact_id = new.contact_id AND NOT struck;

-- The contacts that count. Each is an attempt, and some reached the student.
CREATE OR REPLACE VIEW scorer.contacts AS
SELECT * FROM scorer.all_outreach WHERE NOT struck;

-- Brings these students' rows of contact_states up to date.
CREATE FUNCTION scorer.note_contacts(ids text[]) RETURNS void LANGUAGE sql AS $$
    -- This waits for anybody who is logging a contact with the same student, so that the next statement sees theirs.
    INSERT INTO scorer.contact_states (student_id) SELECT DISTINCT unnest(ids) ORDER BY 1
    ON CONFLICT (student_id) DO UPDATE SET last_attempt = NULL;

    UPDATE scorer.contact_states SET (last_attempt, last_contact, reached_at, follow_up_on) = (
        SELECT
            max(contacted_on),
            max(contacted_on) FILTER (WHERE reached),
            (array_agg(recorded_at ORDER BY contacted_on DESC, contact_id DESC) FILTER (WHERE reached))[1],
            -- A follow-up stands until another is set, or the student is reached after the contact that set it.
            min(follow_up_on) FILTER (WHERE NOT EXISTS (
                SELECT FROM scorer.contacts AS later
                WHERE student_id = contacts.student_id AND contact_id > contacts.contact_id
                    AND (follow_up_on IS NOT NULL OR reached AND contacted_on >= contacts.contacted_on)
                    AND contacts.follow_up_on IS NOT NULL
            ))
        FROM scorer.contacts WHERE student_id = contact_states.student_id
    )
    WHERE student_id IN (SELECT unnest(ids));
$$;

-- For the contacts that were logged before an upgrade.
SELECT scorer.note_contacts(ARRAY(SELECT student_id FROM scorer.outreach));

CREATE OR REPLACE VIEW scorer.standing_snoozes AS
SELECT * FROM scorer.overrides
WHERE kind = 'snooze' AND expires_on > (SELECT today FROM student_risk.college) AND NOT EXISTS (
    SELECT FROM scorer.overrides AS later
    WHERE later.student_id = overrides.student_id AND later.override_id > overrides.override_id
        AND (later.kind <> 'end' OR coalesce(later.cancels = overrides.override_id, true))
);

CREATE OR REPLACE VIEW scorer.addition_ends AS
SELECT student_id, override_id, cancels FROM scorer.overrides AS ending
WHERE coalesce((SELECT kind = 'add' FROM scorer.overrides WHERE override_id = ending.cancels), kind = 'end');

-- Each student's latest addition, unless it was ended. It outlasts a snooze, and may have expired.
CREATE OR REPLACE VIEW scorer.latest_additions AS
SELECT * FROM scorer.overrides AS added
WHERE kind = 'add'
    AND NOT EXISTS (
        SELECT FROM scorer.overrides WHERE student_id = added.student_id AND override_id > added.override_id AND kind = 'add'
    )
    AND NOT EXISTS (
        SELECT FROM scorer.addition_ends
        WHERE student_id = added.student_id AND override_id > added.override_id AND coalesce(cancels = added.override_id, true)
        OFFSET 0
    );

CREATE OR REPLACE VIEW scorer.standing_overrides AS
SELECT * FROM scorer.standing_snoozes
UNION ALL
SELECT * FROM scorer.latest_additions AS added
WHERE expires_on > (SELECT today FROM student_risk.college)
    AND NOT EXISTS (SELECT FROM scorer.standing_snoozes WHERE student_id = added.student_id OFFSET 0);

-- Readers: staff, who may insert (student_id, kind, reason, expires_on, entry_key)
CREATE OR REPLACE VIEW student_risk.overrides WITH (security_barrier) AS
SELECT
    override_id,
    student_id,
    kind,
    reason,
    expires_on,
    author,
    recorded_at,
    EXISTS (
        SELECT FROM scorer.standing_overrides
        WHERE student_id = overrides.student_id AND override_id = overrides.override_id OFFSET 0
    ) AS standing,
    entry_key,
    cancels
FROM scorer.overrides;

CALL scorer.keep_to_caseload('overrides');
CALL scorer.describe(
    'student_risk.overrides',
    'Decisions by staff about who is on the list. None alters a score. Rows can only be added.',
    '{
        "override_id": "Rises with each decision.",
        "kind": "snooze (off the list), add (on it) or end (cancels the one that holds).",
        "reason": "Why.",
        "expires_on": "The first day on which it no longer holds, within a year.",
        "standing": "True for the decision that holds now. An addition holds again after a snooze.",
        "cancels": "The decision that this one put an end to."
    }'
);

CREATE OR REPLACE VIEW scorer.writable_overrides AS
SELECT * FROM scorer.all_overrides
WHERE (SELECT sees_everyone FROM scorer.reader) OR student_id IN (SELECT * FROM scorer.own_caseload)
WITH CHECK OPTION;

CREATE RULE add_row AS ON INSERT TO student_risk.overrides DO INSTEAD
INSERT INTO scorer.writable_overrides (student_id, kind, reason, expires_on, entry_key, cancels)
VALUES (new.student_id, new.kind, new.reason, new.expires_on, new.entry_key, (
    SELECT max(override_id) FROM student_risk.overrides AS own
    WHERE own.student_id = new.student_id AND own.standing AND new.kind = 'end'
))
RETURNING writable_overrides.*;

CREATE OR REPLACE TRIGGER only_grows INSTEAD OF UPDATE OR DELETE ON student_risk.overrides
FOR EACH ROW EXECUTE FUNCTION scorer.refuse_edit();

-- Readers: staff, who may insert (run_id)
CREATE OR REPLACE VIEW student_risk.visits WITH (security_barrier) AS
SELECT run_id, recorded_at FROM scorer.visits WHERE author = (SELECT person FROM scorer.reader);

CALL scorer.describe('student_risk.visits', 'The runs whose list the reader has looked at. It decides what is new to them.');
