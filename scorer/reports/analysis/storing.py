"""Puts an analysis where the views read it."""

import numpy as np
import pandas as pd
import pyarrow as pa
from psycopg import sql

from scorer.reports.analysis.findings import Findings
from scorer.store.bulk import copy_in
from scorer.store.connection import Connection


def store_findings(connection: Connection, findings: Findings) -> None:
    """Replaces the last analysis of the same checkpoint and form, in one transaction."""
    components = findings.components
    numbers = np.arange(len(components.variances)) + 1
    tables = {
        # The difference between two pairs' counts could be one student.
        "associations": findings.pairs.drop(columns="n"),
        "analysed_columns": findings.columns.reset_index(names="column_name"),
        "analysed_branches": findings.branches.rename_axis("branch").reset_index(name="importance"),
        "principal_components": pd.DataFrame(
            {"component": numbers, "variance": components.variances, "kept": numbers <= components.kept}
        ),
    }
    key = [findings.checkpoint, findings.form]
    with connection.transaction():
        # Two analyses that finish together take turns. Readers do not wait.
        connection.execute("LOCK scorer.analyses IN SHARE ROW EXCLUSIVE MODE")
        connection.execute("DELETE FROM scorer.analyses WHERE checkpoint = %s AND form = %s", key)
        [(analysis_id,)] = connection.execute(
            """
            INSERT INTO scorer.analyses (checkpoint, form, examples, threshold, family, model_version)
            VALUES (%s, %s, %s, %s, %s, %s) RETURNING analysis_id
            """,
            [*key, findings.examples, findings.threshold, findings.family, findings.model_version],
        )
        for name, rows in tables.items():
            table = pa.Table.from_pandas(rows.assign(analysis_id=analysis_id), preserve_index=False)
            copy_in(connection, sql.Identifier("scorer", name), table)
