"""Who has been erased, and which ids are one student's."""

import sqlalchemy as sa

from scorer.store.schema.parts import CODE, metadata, required, student_id, timestamp

# At most one row. It is here so that a restored backup still keeps erased students out.
erasure_key = sa.Table(
    "erasure_key",
    metadata,
    required("only_row", sa.Boolean, primary_key=True, server_default=sa.true()),
    required("key", sa.LargeBinary),
    sa.CheckConstraint("only_row", name="only_row"),
)

# Hashes of the id as it was stored, in lower case, and without its leading zeros too. Release 0.1.0 kept only
# the first.
erasures = sa.Table(
    "erasures",
    metadata,
    required("id_hash", sa.LargeBinary, primary_key=True),
    sa.Column("any_case_hash", sa.LargeBinary),
    sa.Column("any_zeros_hash", sa.LargeBinary),
)

# A load reads `old_id` as `student_id`.
merged_ids = sa.Table(
    "merged_ids",
    metadata,
    required("old_id", CODE, primary_key=True),
    student_id(index=True),
    timestamp("merged_at"),
)

# Students with the same `person` are likely to be one.
likely_duplicates = sa.Table(
    "likely_duplicates", metadata, student_id(primary_key=True), required("person", sa.BigInteger)
)
