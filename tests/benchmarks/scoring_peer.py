"""The usual ways to score and explain a table of students, each run as a command of its own.

`to_sql` and `copy` read with `read_sql`, take CatBoost's SHAP values, and differ in how they write.
`floor` only copies the students out, and rows that were prepared earlier back in.
"""

import io
import json
import os
import sys
from pathlib import Path

import psycopg

URL = os.environ.get("SCORER_DATABASE_URL", "")
TABLES = """
    CREATE SCHEMA peer;
    CREATE TABLE peer.scores (
        student_id text PRIMARY KEY, risk float8, p1 float8, p2 float8, baseline float8
    );
    CREATE TABLE peer.branches (
        student_id text, branch text, contribution float8, PRIMARY KEY (student_id, branch)
    );
    CREATE TABLE peer.reasons (
        student_id text, position int, feature text, reason text, contribution float8,
        PRIMARY KEY (student_id, position)
    )
"""


def explain(engine):
    import numpy as np
    import pandas as pd
    from catboost import CatBoostClassifier, Pool

    branch_of = json.loads(Path("branches.json").read_text())
    students = pd.read_sql("SELECT * FROM peer.students", engine, index_col="student_id")
    model, pool, ids = CatBoostClassifier().load_model("peer.cbm"), Pool(students), students.index.to_numpy()
    probabilities = model.predict_proba(pool)
    shap = model.get_feature_importance(pool, type="ShapValues")[:, 0]
    values = pd.DataFrame(shap[:, :-1], students.index, students.columns)
    top = np.argsort(-shap[:, :-1], axis=1)[:, :3]
    features = pd.Series(students.columns[top.ravel()])
    quoted = pd.Series(np.take_along_axis(students.to_numpy(), top, axis=1).ravel()).astype(str)
    branches = values.T.groupby(branch_of).sum().T.rename_axis(columns="branch")
    return {
        "scores": pd.DataFrame(
            {
                "student_id": ids,
                **dict(zip(["risk", "p1", "p2"], probabilities.T, strict=True)),
                "baseline": shap[:, -1],
            }
        ),
        "branches": branches.stack().rename("contribution").reset_index(),
        "reasons": pd.DataFrame(
            {
                "student_id": ids.repeat(3),
                "position": np.tile([1, 2, 3], len(ids)),
                "feature": features,
                "reason": features + ": " + quoted,
                "contribution": np.take_along_axis(shap, top, axis=1).ravel(),
            }
        ),
    }


def copy_in(files):
    with psycopg.connect(URL) as connection:
        for name, data in files.items():
            with connection.cursor().copy(f"COPY peer.{name} FROM STDIN (FORMAT csv)") as copy:
                copy.write(data)


def main(way):
    if way == "floor":
        with (
            psycopg.connect(URL) as connection,
            connection.cursor().copy("COPY peer.students TO STDOUT") as rows,
        ):
            b"".join(rows)
        copy_in({name: Path(f"{name}.csv").read_bytes() for name in ("scores", "branches", "reasons")})
        return

    import pyarrow as pa
    import pyarrow.csv as csv
    import sqlalchemy as sa

    engine = sa.create_engine(URL.replace("postgresql://", "postgresql+psycopg://"))
    tables = explain(engine)
    if way == "to_sql":
        with engine.begin() as connection:
            for name, table in tables.items():
                table.to_sql(name, connection, schema="peer", if_exists="append", index=False)
        return
    files = {}
    for name, table in tables.items():
        buffer = io.BytesIO()
        csv.write_csv(pa.Table.from_pandas(table), buffer, csv.WriteOptions(include_header=False))
        files[name] = buffer.getvalue()
        Path(f"{name}.csv").write_bytes(files[name])
    copy_in(files)


if __name__ == "__main__":
    main(sys.argv[1])
