"""What advisers record."""

from typing import Any

import sqlalchemy as sa

from scorer.store.schema.parts import CODE, metadata, one_of, required, student_id, timestamp

# A person who takes a group's role still signs with their own login. The web process's login inherits
# nothing from the people whose role it takes, so under single sign-on the person signs.
AUTHOR = "CASE WHEN pg_has_role(SESSION_USER, CURRENT_USER, 'USAGE') THEN SESSION_USER ELSE CURRENT_USER END"


def signature() -> list[sa.Column[Any]]:
    """Readers may not write these two columns, so neither can be forged."""
    return [required("author", sa.Text, server_default=sa.text(AUTHOR)), timestamp("recorded_at")]


def entry_key() -> sa.Column[Any]:
    """Chosen by the sender, so that an entry that is sent twice is stored once."""
    return sa.Column("entry_key", sa.String(100), unique=True)


outreach = sa.Table(
    "outreach",
    metadata,
    required("contact_id", sa.BigInteger, sa.Identity(), primary_key=True),
    student_id(index=True),
    required("contacted_on", sa.Date, server_default=sa.text("CURRENT_DATE")),
    required("channel", sa.Text),
    required("note", sa.Text, server_default=""),
    *signature(),
    # NULL where none was given. Such a contact counts as having reached the student.
    sa.Column("outcome", sa.Text),
    sa.Column("follow_up_on", sa.Date),
    entry_key(),
    one_of("channel", "meeting", "phone", "email", "message", "other"),
    one_of("outcome", "reached", "referred", "declined", "no_answer", "left_message", "wrong_details"),
    sa.CheckConstraint("follow_up_on - contacted_on BETWEEN 0 AND 731", name="follow_up_on"),
    sa.CheckConstraint("length(note) <= 4000", name="note"),
    # With grace for time zones ahead of UTC.
    sa.CheckConstraint(
        "contacted_on BETWEEN '1900-01-01' AND (recorded_at AT TIME ZONE 'UTC')::date + 2",
        name="contacted_on",
    ),
)

# Contacts that were logged in error.
strikes = sa.Table(
    "strikes",
    metadata,
    required(
        "contact_id",
        sa.BigInteger,
        sa.ForeignKey("outreach.contact_id", ondelete="CASCADE"),
        primary_key=True,
    ),
    student_id(),
    required("reason", sa.Text),
    *signature(),
    sa.CheckConstraint("length(trim(reason)) > 0 AND length(reason) <= 4000", name="reason"),
)

# What each student's contacts add up to. Triggers on the two tables above keep it, by `scorer.note_contacts`.
contact_states = sa.Table(
    "contact_states",
    metadata,
    student_id(primary_key=True),
    sa.Column("last_attempt", sa.Date),
    sa.Column("last_contact", sa.Date),
    # When that contact was logged.
    sa.Column("reached_at", sa.DateTime(timezone=True)),
    sa.Column("follow_up_on", sa.Date),
)

# A student's latest row holds until it expires. `snooze` takes them off the list, `add` puts them on it,
# and `end` cancels either.
overrides = sa.Table(
    "overrides",
    metadata,
    required("override_id", sa.BigInteger, sa.Identity(), primary_key=True),
    student_id(index=True),
    required("kind", sa.Text),
    required("reason", sa.Text),
    sa.Column("expires_on", sa.Date),
    *signature(),
    entry_key(),
    # The student's override that this one cancels. An `end` with none cancels all before it.
    sa.Column("cancels", sa.BigInteger),
    one_of("kind", "snooze", "add", "end"),
    sa.CheckConstraint("length(trim(reason)) > 0 AND length(reason) <= 4000", name="reason"),
    sa.CheckConstraint("(kind = 'end') = (expires_on IS NULL)", name="expiry"),
    sa.CheckConstraint("expires_on <= (recorded_at AT TIME ZONE 'UTC')::date + 367", name="expires_on"),
)

# The runs whose list each person has looked at, which tells what is new to them.
visits = sa.Table(
    "visits", metadata, required("run_id", sa.Integer), *signature(), sa.Index(None, "author", "run_id")
)

# The published run's, for the list's filter. Finding them among the predictions takes too long for a page.
programmes = sa.Table("programmes", metadata, required("programme", sa.Text))

# The last required term's students who had not come back when the run published, with their last risk in it.
absentees = sa.Table(
    "absentees",
    metadata,
    student_id(primary_key=True),
    required("term_code", CODE),
    sa.Column("last_risk", sa.Double),
)
