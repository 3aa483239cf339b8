"""Enforce the keys of predictions, contributions and reasons once per statement.

Postgres checks a foreign key with one query per row, which took most of the time of writing a night's scores.
These triggers make the same checks with one join per COPY. They take no row locks: whatever deletes a student
or a model version holds the run's lock instead.
"""

from alembic import op

revision = "0002"
down_revision = "0001"

# Child, parent, the column that both have, and the function that a deletion from the parent calls.
KEYS = (
    ("predictions", "students", "student_id", "delete_children"),
    ("predictions", "model_versions", "model_version", "keep_parents"),
    ("contributions", "predictions", "prediction_id", "delete_children"),
    ("reasons", "predictions", "prediction_id", "delete_children"),
)

# Each is called with the child, the parent and the column. `changed` holds the statement's rows.
FUNCTIONS = {
    "require_parents": """
        EXECUTE format(
            'SELECT count(*) FROM (SELECT DISTINCT %3$I FROM changed) AS children
            WHERE NOT EXISTS (SELECT FROM scorer.%2$I WHERE %3$I = children.%3$I)', VARIADIC TG_ARGV
        ) INTO faults;
    """,
    "keep_parents": """
        EXECUTE format('SELECT count(*) FROM changed JOIN scorer.%1$I USING (%3$I)', VARIADIC TG_ARGV)
        INTO faults;
    """,
    "delete_children": """
        EXECUTE format('DELETE FROM scorer.%1$I WHERE %3$I IN (SELECT %3$I FROM changed)', VARIADIC TG_ARGV);
    """,
    "refuse_change": "faults := 1;",
}


def upgrade() -> None:
    for name, body in FUNCTIONS.items():
        op.execute(
            f"""
            CREATE FUNCTION scorer.{name}() RETURNS trigger LANGUAGE plpgsql AS $$
            DECLARE
                faults bigint := 0;
            BEGIN
                {body}
                IF faults > 0 THEN
                    RAISE foreign_key_violation
                    USING MESSAGE = format('each row of %s needs its row in %s, by %s', VARIADIC TG_ARGV);
                END IF;
                RETURN NULL;
            END $$;
            REVOKE ALL ON FUNCTION scorer.{name} FROM PUBLIC
            """
        )
    for child, parent, column, on_delete in KEYS:
        name, arguments = f"{child}_{column}", f"('{child}', '{parent}', '{column}')"
        op.execute(
            f"""
            CREATE TRIGGER {name}_insert AFTER INSERT ON scorer.{child} REFERENCING NEW TABLE AS changed
                FOR EACH STATEMENT EXECUTE FUNCTION scorer.require_parents{arguments};
            CREATE TRIGGER {name}_delete AFTER DELETE ON scorer.{parent} REFERENCING OLD TABLE AS changed
                FOR EACH STATEMENT EXECUTE FUNCTION scorer.{on_delete}{arguments};
            """
        )
        for table in (child, parent):
            op.execute(
                f"""
                CREATE TRIGGER {name}_update AFTER UPDATE OF {column} ON scorer.{table}
                    FOR EACH ROW WHEN (OLD.{column} <> NEW.{column})
                    EXECUTE FUNCTION scorer.refuse_change{arguments}
                """
            )


def downgrade() -> None:
    for name in FUNCTIONS:
        op.execute(f"DROP FUNCTION scorer.{name} CASCADE")
