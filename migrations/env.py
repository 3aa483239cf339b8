"""Runs migrations on the connection that `scorer migrate` hands over."""

from alembic import context

from scorer.store.schema import metadata

connection = context.config.attributes["connection"]
connection.exec_driver_sql("CREATE SCHEMA IF NOT EXISTS scorer")
# A login named scorer would otherwise find these tables in its default schema, which confuses comparison.
connection.exec_driver_sql("SET LOCAL search_path = public")
context.configure(
    connection=connection,
    target_metadata=metadata,
    version_table_schema="scorer",
    include_schemas=True,
    include_name=lambda name, kind, _parents: kind != "schema" or name == "scorer",
    compare_server_default=True,
)
context.run_migrations()
