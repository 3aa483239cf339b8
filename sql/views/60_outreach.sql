-- Readers add rows through these two views. Nobody is granted UPDATE or DELETE.

-- Readers: staff, who may insert (student_id, contacted_on, channel, note)
CREATE OR REPLACE VIEW student_risk.outreach WITH (security_barrier) AS
SELECT contact_id, student_id, contacted_on, channel, note, author, recorded_at
FROM scorer.outreach
WHERE (SELECT sees_everyone FROM scorer.reader) OR student_id IN (SELECT student_id FROM scorer.own_caseload)
WITH CHECK OPTION;

CALL scorer.describe('student_risk.outreach', 'The log of contacts with students. Rows can only be added.', '{
    "contact_id": "Rises with each contact logged.",
    "contacted_on": "The day of the contact. Today, unless given.",
    "channel": "meeting, phone, email, message or other.",
    "note": "What was said or agreed."
}');

-- Readers: staff, who may insert (student_id, kind, reason, expires_on)
CREATE OR REPLACE VIEW student_risk.overrides WITH (security_barrier) AS
SELECT
    override_id,
    student_id,
    kind,
    reason,
    expires_on,
    author,
    recorded_at,
    EXISTS (SELECT FROM scorer.standing_overrides WHERE override_id = overrides.override_id) AS standing
FROM scorer.overrides
WHERE (SELECT sees_everyone FROM scorer.reader) OR student_id IN (SELECT student_id FROM scorer.own_caseload)
WITH CHECK OPTION;

CALL scorer.describe(
    'student_risk.overrides',
    'Decisions by staff about who is on the list. None alters a score. Rows can only be added.',
    '{
        "override_id": "Rises with each decision.",
        "kind": "snooze (off the list), add (on it) or end (cancels either).",
        "reason": "Why.",
        "expires_on": "The first day on which it no longer holds, within a year.",
        "standing": "True for a student''s latest decision, until it expires."
    }'
);
