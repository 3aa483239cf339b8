"""Puts an analysis where the views read it."""

import numpy as np
import pandas as pd
import pyarrow as pa
from psycopg import sql

from scorer.reports.analysis.measuring import Analysis
from scorer.store.bulk import copy_in
from scorer.store.connection import Connection


def store_analysis(connection: Connection, analysis: Analysis) -> None:
    """Replaces the last analysis of the same checkpoint and form, in one transaction."""
    components = analysis.components
    numbers = np.arange(len(components.variances)) + 1
    tables = {
        # The difference between two pairs' counts could be one student.
        "associations": analysis.pairs.drop(columns="n"),
        "analysed_columns": analysis.columns.reset_index(names="column_name"),
        "analysed_branches": analysis.branches.rename_axis("branch").reset_index(name="importance"),
        "principal_components": pd.DataFrame(
            {"component": numbers, "variance": components.variances, "kept": numbers <= components.kept}
        ),
    }
    key = [analysis.checkpoint, analysis.form]
    with connection.transaction():
        # Two analyses that finish together take turns. Readers do not wait.
        connection.execute("LOCK scorer.analyses IN SHARE ROW EXCLUSIVE MODE")
        connection.execute("DELETE FROM scorer.analyses WHERE checkpoint = %s AND form = %s", key)
        [(analysis_id,)] = connection.execute(
            """
            INSERT INTO scorer.analyses (checkpoint, form, examples, threshold, family, model_version)
            VALUES (%s, %s, %s, %s, %s, %s) RETURNING analysis_id
            """,
            [*key, analysis.examples, analysis.threshold, analysis.family, analysis.model_version],
        )
        for name, rows in tables.items():
            table = pa.Table.from_pandas(rows.assign(analysis_id=analysis_id), preserve_index=False)
            copy_in(connection, sql.Identifier("scorer", name), table)
