"""What advisers record."""

from typing import Any

import sqlalchemy as sa

from scorer.store.schema.parts import metadata, one_of, required, student_id, timestamp


def signature() -> list[sa.Column[Any]]:
    """Readers may not write these two columns, so neither can be forged."""
    return [required("author", sa.Text, server_default=sa.text("SESSION_USER")), timestamp("recorded_at")]


outreach = sa.Table(
    "outreach",
    metadata,
    required("contact_id", sa.BigInteger, sa.Identity(), primary_key=True),
    student_id(index=True),
    required("contacted_on", sa.Date, server_default=sa.text("CURRENT_DATE")),
    required("channel", sa.Text),
    required("note", sa.Text, server_default=""),
    *signature(),
    one_of("channel", "meeting", "phone", "email", "message", "other"),
    sa.CheckConstraint("length(note) <= 4000", name="note"),
    # With grace for time zones ahead of UTC.
    sa.CheckConstraint(
        "contacted_on BETWEEN '1900-01-01' AND (recorded_at AT TIME ZONE 'UTC')::date + 2",
        name="contacted_on",
    ),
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
    one_of("kind", "snooze", "add", "end"),
    sa.CheckConstraint("length(trim(reason)) > 0 AND length(reason) <= 4000", name="reason"),
    sa.CheckConstraint("(kind = 'end') = (expires_on IS NULL)", name="expiry"),
    sa.CheckConstraint("expires_on <= (recorded_at AT TIME ZONE 'UTC')::date + 367", name="expires_on"),
)


# The published run's, for the list's filter. Finding them among the predictions takes too long for a page.
programmes = sa.Table("programmes", metadata, required("programme", sa.Text))
