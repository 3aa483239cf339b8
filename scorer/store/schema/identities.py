"""Who has been erased."""

import sqlalchemy as sa

from scorer.store.schema.parts import metadata, required

# At most one row. It is here so that a restored backup still keeps erased students out.
erasure_key = sa.Table(
    "erasure_key",
    metadata,
    required("only_row", sa.Boolean, primary_key=True, server_default=sa.true()),
    required("key", sa.LargeBinary),
    sa.CheckConstraint("only_row", name="only_row"),
)

erasures = sa.Table("erasures", metadata, required("id_hash", sa.LargeBinary, primary_key=True))
