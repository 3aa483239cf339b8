"""Create the tables."""

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects import postgresql

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "accepted_changes",
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("subject", sa.Text(), nullable=False),
        sa.Column("students", sa.Integer(), nullable=False),
        sa.Column("accepted_at", sa.DateTime(timezone=True), server_default=sa.text("now()"), nullable=False),
        sa.Column("accepted_by", sa.Text(), server_default=sa.text("CURRENT_USER"), nullable=False),
        sa.CheckConstraint("kind IN ('population', 'column')", name=op.f("accepted_changes_kind_check")),
        sa.PrimaryKeyConstraint("kind", "subject"),
        schema="scorer",
    )
    op.create_table(
        "contributions",
        sa.Column("prediction_id", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("log_odds", postgresql.ARRAY(sa.Double()), nullable=False),
        sa.CheckConstraint("'NaN' <> ALL (log_odds)", name=op.f("contributions_log_odds_check")),
        sa.PrimaryKeyConstraint("prediction_id"),
        schema="scorer",
    )
    op.create_table(
        "demo",
        sa.Column("only_row", sa.Boolean(), server_default=sa.text("true"), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("config", sa.JSON(), nullable=False),
        sa.CheckConstraint("only_row", name=op.f("demo_only_row_check")),
        sa.PrimaryKeyConstraint("only_row"),
        schema="scorer",
    )
    op.create_table(
        "erasure_key",
        sa.Column("only_row", sa.Boolean(), server_default=sa.text("true"), nullable=False),
        sa.Column("key", sa.LargeBinary(), nullable=False),
        sa.CheckConstraint("only_row", name=op.f("erasure_key_only_row_check")),
        sa.PrimaryKeyConstraint("only_row"),
        schema="scorer",
    )
    op.create_table(
        "erasures",
        sa.Column("id_hash", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("id_hash"),
        schema="scorer",
    )
    op.create_table(
        "predictions",
        sa.Column("prediction_id", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("student_id", sa.Text(collation="C"), nullable=False),
        sa.Column("term_code", sa.Text(collation="C"), nullable=True),
        sa.Column("checkpoint", sa.Text(), nullable=False),
        sa.Column("model_version", sa.Integer(), nullable=False),
        sa.Column("inputs_hash", sa.BigInteger(), nullable=False),
        sa.Column("programme", sa.Text(), nullable=True),
        sa.Column("risk", sa.Double(), nullable=False),
        sa.Column("predicted_outcome", sa.Text(), nullable=False),
        sa.Column("top_branch", sa.Text(), nullable=False),
        sa.Column("probabilities", postgresql.ARRAY(sa.Double()), nullable=False),
        sa.Column("first_run", sa.Integer(), nullable=False),
        sa.Column("last_run", sa.Integer(), nullable=True),
        sa.CheckConstraint("first_run <= last_run", name=op.f("predictions_run_span_check")),
        sa.CheckConstraint("risk BETWEEN 0 AND 1", name=op.f("predictions_risk_check")),
        sa.PrimaryKeyConstraint("prediction_id"),
        sa.UniqueConstraint("student_id", "last_run", postgresql_nulls_not_distinct=True),
        schema="scorer",
    )
    op.create_table("programmes", sa.Column("programme", sa.Text(), nullable=False), schema="scorer")
    op.create_table(
        "reasons",
        sa.Column("prediction_id", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("features", postgresql.ARRAY(sa.Text()), nullable=False),
        sa.Column("branches", postgresql.ARRAY(sa.Text()), nullable=False),
        sa.Column("wordings", postgresql.ARRAY(sa.Text()), nullable=False),
        sa.Column("log_odds", postgresql.ARRAY(sa.Double()), nullable=False),
        sa.CheckConstraint(
            "cardinality(features) = cardinality(log_odds)", name=op.f("reasons_lengths_check")
        ),
        sa.PrimaryKeyConstraint("prediction_id"),
        schema="scorer",
    )
    op.create_table(
        "runs",
        sa.Column("run_id", sa.Integer(), sa.Identity(always=False), nullable=False),
        sa.Column("as_of", sa.Date(), nullable=False),
        sa.Column("replay", sa.Boolean(), nullable=False),
        sa.Column("status", sa.Text(), server_default="running", nullable=False),
        sa.Column("started_at", sa.DateTime(timezone=True), server_default=sa.text("now()"), nullable=False),
        sa.Column("read_at", sa.DateTime(timezone=True), server_default=sa.text("now()"), nullable=False),
        sa.Column("finished_at", sa.DateTime(timezone=True), nullable=True),
        sa.Column("error", sa.Text(), nullable=True),
        sa.Column("term_code", sa.Text(collation="C"), nullable=True),
        sa.Column("students_scored", sa.Integer(), nullable=True),
        sa.Column("students_changed", sa.Integer(), nullable=True),
        sa.Column("students_listed", sa.Integer(), nullable=True),
        sa.Column("config", sa.JSON(), nullable=False),
        sa.Column("code_version", sa.Text(), nullable=False),
        sa.CheckConstraint("(status = 'failed') = (error IS NOT NULL)", name=op.f("runs_error_check")),
        sa.CheckConstraint(
            "(status = 'running') = (finished_at IS NULL)", name=op.f("runs_finished_at_check")
        ),
        sa.CheckConstraint("status IN ('running', 'succeeded', 'failed')", name=op.f("runs_status_check")),
        sa.PrimaryKeyConstraint("run_id"),
        schema="scorer",
    )
    op.create_table(
        "students",
        sa.Column("student_id", sa.Text(collation="C"), nullable=False),
        sa.Column("name", sa.Text(), nullable=True),
        sa.Column("outcome", sa.Text(), nullable=True),
        sa.Column("attributes", postgresql.JSONB(), server_default="{}", nullable=False),
        sa.Column("loaded_at", sa.DateTime(timezone=True), server_default=sa.text("now()"), nullable=False),
        sa.CheckConstraint("student_id <> ''", name=op.f("students_student_id_check")),
        sa.PrimaryKeyConstraint("student_id"),
        schema="scorer",
    )
    op.create_table(
        "terms",
        sa.Column("term_code", sa.Text(collation="C"), nullable=False),
        sa.Column("starts_on", sa.Date(), nullable=False),
        sa.Column("results_on", sa.Date(), nullable=False),
        sa.Column("required", sa.Boolean(), nullable=False),
        sa.CheckConstraint("starts_on < results_on", name=op.f("terms_dates_check")),
        sa.PrimaryKeyConstraint("term_code"),
        schema="scorer",
    )
    op.create_table(
        "advisers",
        sa.Column("student_id", sa.Text(collation="C"), nullable=False),
        sa.Column("adviser", sa.Text(collation="C"), nullable=False),
        sa.ForeignKeyConstraint(["student_id"], ["scorer.students.student_id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("student_id"),
        schema="scorer",
    )
    op.create_index(op.f("advisers_adviser_idx"), "advisers", ["adviser"], unique=False, schema="scorer")
    op.create_table(
        "alerts",
        sa.Column("alert_id", sa.Integer(), sa.Identity(always=False), nullable=False),
        sa.Column("run_id", sa.Integer(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("subject", sa.Text(), nullable=False),
        sa.Column("message", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(["run_id"], ["scorer.runs.run_id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("alert_id"),
        schema="scorer",
    )
    op.create_index(op.f("alerts_run_id_idx"), "alerts", ["run_id"], unique=False, schema="scorer")
    op.create_table(
        "band_cells",
        sa.Column("run_id", sa.Integer(), nullable=False),
        sa.Column("term_code", sa.Text(collation="C"), nullable=True),
        sa.Column("programme", sa.Text(), nullable=False),
        sa.Column("band", sa.Text(), nullable=False),
        sa.Column("n", sa.Integer(), nullable=False),
        sa.Column("mean", sa.Double(), nullable=False),
        sa.CheckConstraint("n >= 10", name=op.f("band_cells_n_check")),
        sa.ForeignKeyConstraint(["run_id"], ["scorer.runs.run_id"], ondelete="CASCADE"),
        schema="scorer",
    )
    op.create_table(
        "bands",
        sa.Column("run_id", sa.Integer(), nullable=False),
        sa.Column("position", sa.Integer(), nullable=False),
        sa.Column("band", sa.Text(), nullable=False),
        sa.Column("lowest_risk", sa.Double(), nullable=False),
        sa.ForeignKeyConstraint(["run_id"], ["scorer.runs.run_id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("run_id", "position"),
        schema="scorer",
    )
    op.create_table(
        "branch_cells",
        sa.Column("run_id", sa.Integer(), nullable=False),
        sa.Column("term_code", sa.Text(collation="C"), nullable=True),
        sa.Column("programme", sa.Text(), nullable=False),
        sa.Column("branch", sa.Text(), nullable=False),
        sa.Column("n", sa.Integer(), nullable=False),
        sa.Column("mean", sa.Double(), nullable=False),
        sa.CheckConstraint("n >= 10", name=op.f("branch_cells_n_check")),
        sa.ForeignKeyConstraint(["run_id"], ["scorer.runs.run_id"], ondelete="CASCADE"),
        schema="scorer",
    )
    op.create_table(
        "drift",
        sa.Column("run_id", sa.Integer(), nullable=False),
        sa.Column("checkpoint", sa.Text(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("subject", sa.Text(), nullable=False),
        sa.Column("metric", sa.Text(), nullable=False),
        sa.Column("value", sa.Double(), nullable=True),
        sa.Column("n", sa.Integer(), nullable=True),
        sa.Column("status", sa.Text(), nullable=False),
        sa.Column("reference_value", sa.Double(), nullable=True),
        sa.Column("p_value", sa.Double(), nullable=True),
        sa.Column("note", sa.Text(), nullable=True),
        sa.Column("effect", sa.Double(), nullable=True),
        sa.Column("rank", sa.Integer(), nullable=True),
        sa.Column("compared_with", sa.Text(), nullable=False),
        sa.CheckConstraint(
            "(value IS NULL) = (status = 'insufficient_data')", name=op.f("drift_value_check")
        ),
        sa.CheckConstraint("kind IN ('column', 'branch', 'score')", name=op.f("drift_kind_check")),
        sa.CheckConstraint("status IN ('ok', 'alert', 'insufficient_data')", name=op.f("drift_status_check")),
        sa.CheckConstraint("value <> 'NaN'", name=op.f("drift_number_check")),
        sa.CheckConstraint("n >= 10", name=op.f("drift_n_check")),
        sa.ForeignKeyConstraint(["run_id"], ["scorer.runs.run_id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("run_id", "checkpoint", "kind", "subject", "metric"),
        schema="scorer",
    )
    op.create_table(
        "enrolments",
        sa.Column("student_id", sa.Text(collation="C"), nullable=False),
        sa.Column("term_code", sa.Text(collation="C"), nullable=False),
        sa.Column("attributes", postgresql.JSONB(), server_default="{}", nullable=False),
        sa.ForeignKeyConstraint(["student_id"], ["scorer.students.student_id"], ondelete="CASCADE"),
        sa.ForeignKeyConstraint(["term_code"], ["scorer.terms.term_code"]),
        sa.PrimaryKeyConstraint("student_id", "term_code"),
        schema="scorer",
    )
    op.create_table(
        "fairness",
        sa.Column("run_id", sa.Integer(), nullable=False),
        sa.Column("position", sa.Integer(), nullable=False),
        sa.Column("attribute", sa.Text(), nullable=False),
        sa.Column("group_name", sa.Text(), nullable=False),
        sa.Column("metric", sa.Text(), nullable=False),
        sa.Column("value", sa.Double(), nullable=True),
        sa.Column("n", sa.Integer(), nullable=True),
        sa.Column("status", sa.Text(), nullable=False),
        sa.Column("low", sa.Double(), nullable=True),
        sa.Column("high", sa.Double(), nullable=True),
        sa.Column("gap", sa.Double(), nullable=True),
        sa.Column("gap_low", sa.Double(), nullable=True),
        sa.Column("gap_high", sa.Double(), nullable=True),
        sa.Column("basis", sa.Text(), nullable=False),
        sa.Column("term_code", sa.Text(collation="C"), nullable=True),
        sa.CheckConstraint(
            "(value IS NULL) = (status = 'insufficient_data')", name=op.f("fairness_value_check")
        ),
        sa.CheckConstraint(
            "basis IN ('current', 'out_of_fold', 'published')", name=op.f("fairness_basis_check")
        ),
        sa.CheckConstraint(
            "status IN ('ok', 'alert', 'insufficient_data')", name=op.f("fairness_status_check")
        ),
        sa.CheckConstraint("value <> 'NaN'", name=op.f("fairness_number_check")),
        sa.CheckConstraint("n >= 10", name=op.f("fairness_n_check")),
        sa.ForeignKeyConstraint(["run_id"], ["scorer.runs.run_id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("run_id", "position"),
        schema="scorer",
    )
    op.create_table(
        "listings",
        sa.Column("listing_id", sa.BigInteger(), sa.Identity(always=False), nullable=False),
        sa.Column("student_id", sa.Text(collation="C"), nullable=False),
        sa.Column("rank", sa.Integer(), nullable=False),
        sa.Column("group_rank", sa.Integer(), nullable=False),
        sa.Column("first_run", sa.Integer(), nullable=False),
        sa.Column("last_run", sa.Integer(), nullable=True),
        sa.Column("left_because", sa.Text(), nullable=True),
        sa.CheckConstraint(
            "(last_run IS NULL) = (left_because IS NULL)", name=op.f("listings_left_because_check")
        ),
        sa.CheckConstraint("first_run <= last_run", name=op.f("listings_run_span_check")),
        sa.ForeignKeyConstraint(["student_id"], ["scorer.students.student_id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("listing_id"),
        sa.UniqueConstraint("student_id", "last_run", postgresql_nulls_not_distinct=True),
        schema="scorer",
    )
    op.create_index(
        "listings_rank_idx",
        "listings",
        ["rank"],
        unique=False,
        schema="scorer",
        postgresql_where="last_run IS NULL",
    )
    op.create_table(
        "model_versions",
        sa.Column("model_version", sa.Integer(), sa.Identity(always=False), nullable=False),
        sa.Column("run_id", sa.Integer(), nullable=False),
        sa.Column("family", sa.Text(), nullable=False),
        sa.Column("checkpoint", sa.Text(), nullable=False),
        sa.Column("status", sa.Text(), nullable=False),
        sa.Column("pinned", sa.Boolean(), server_default=sa.text("false"), nullable=False),
        sa.Column("trained_at", sa.DateTime(timezone=True), server_default=sa.text("now()"), nullable=False),
        sa.Column("promoted_at", sa.DateTime(timezone=True), nullable=True),
        sa.Column("classes", postgresql.ARRAY(sa.Text()), nullable=False),
        sa.Column("branches", postgresql.ARRAY(sa.Text()), nullable=False),
        sa.Column("baseline", sa.Double(), nullable=False),
        sa.Column("config", sa.JSON(), nullable=False),
        sa.Column("signature", sa.Text(), nullable=False),
        sa.Column("fingerprint", sa.Text(), nullable=False),
        sa.Column("examples", sa.Integer(), nullable=False),
        sa.Column("labelled_through", sa.Date(), nullable=True),
        sa.Column("libraries", postgresql.JSONB(), nullable=False),
        sa.Column("metrics", postgresql.JSONB(), nullable=False),
        sa.Column("holds_rows", sa.Boolean(), nullable=False),
        sa.Column("trained_on_erased", sa.Boolean(), server_default=sa.text("false"), nullable=False),
        sa.Column("artifact", sa.LargeBinary(), nullable=True),
        sa.CheckConstraint("status = 'champion' OR NOT pinned", name=op.f("model_versions_pinned_check")),
        sa.CheckConstraint(
            "status IN ('champion', 'rejected', 'retired')", name=op.f("model_versions_status_check")
        ),
        sa.ForeignKeyConstraint(["run_id"], ["scorer.runs.run_id"]),
        sa.PrimaryKeyConstraint("model_version"),
        schema="scorer",
    )
    op.create_index(
        "model_versions_champion_key",
        "model_versions",
        ["checkpoint"],
        unique=True,
        schema="scorer",
        postgresql_where="status = 'champion'",
    )
    op.create_table(
        "outcomes",
        sa.Column("student_id", sa.Text(collation="C"), nullable=False),
        sa.Column("term_code", sa.Text(collation="C"), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("known_on", sa.Date(), nullable=True),
        sa.Column("from_source", sa.Boolean(), server_default=sa.text("false"), nullable=False),
        sa.Column("loaded_at", sa.DateTime(timezone=True), server_default=sa.text("now()"), nullable=False),
        sa.CheckConstraint(
            "kind IN ('award', 'withdrawn', 'transfer', 'excluded')", name=op.f("outcomes_kind_check")
        ),
        sa.ForeignKeyConstraint(["student_id"], ["scorer.students.student_id"], ondelete="CASCADE"),
        sa.ForeignKeyConstraint(["term_code"], ["scorer.terms.term_code"]),
        sa.PrimaryKeyConstraint("student_id", "term_code", "kind"),
        schema="scorer",
    )
    op.create_table(
        "outreach",
        sa.Column("contact_id", sa.BigInteger(), sa.Identity(always=False), nullable=False),
        sa.Column("student_id", sa.Text(collation="C"), nullable=False),
        sa.Column("contacted_on", sa.Date(), server_default=sa.text("CURRENT_DATE"), nullable=False),
        sa.Column("channel", sa.Text(), nullable=False),
        sa.Column("note", sa.Text(), server_default="", nullable=False),
        sa.Column("author", sa.Text(), server_default=sa.text("SESSION_USER"), nullable=False),
        sa.Column("recorded_at", sa.DateTime(timezone=True), server_default=sa.text("now()"), nullable=False),
        sa.CheckConstraint(
            "channel IN ('meeting', 'phone', 'email', 'message', 'other')",
            name=op.f("outreach_channel_check"),
        ),
        sa.CheckConstraint(
            "contacted_on BETWEEN '1900-01-01' AND (recorded_at AT TIME ZONE 'UTC')::date + 2",
            name=op.f("outreach_contacted_on_check"),
        ),
        sa.CheckConstraint("length(note) <= 4000", name=op.f("outreach_note_check")),
        sa.ForeignKeyConstraint(["student_id"], ["scorer.students.student_id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("contact_id"),
        schema="scorer",
    )
    op.create_index(
        op.f("outreach_student_id_idx"), "outreach", ["student_id"], unique=False, schema="scorer"
    )
    op.create_table(
        "overrides",
        sa.Column("override_id", sa.BigInteger(), sa.Identity(always=False), nullable=False),
        sa.Column("student_id", sa.Text(collation="C"), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("reason", sa.Text(), nullable=False),
        sa.Column("expires_on", sa.Date(), nullable=True),
        sa.Column("author", sa.Text(), server_default=sa.text("SESSION_USER"), nullable=False),
        sa.Column("recorded_at", sa.DateTime(timezone=True), server_default=sa.text("now()"), nullable=False),
        sa.CheckConstraint("(kind = 'end') = (expires_on IS NULL)", name=op.f("overrides_expiry_check")),
        sa.CheckConstraint(
            "expires_on <= (recorded_at AT TIME ZONE 'UTC')::date + 367",
            name=op.f("overrides_expires_on_check"),
        ),
        sa.CheckConstraint("kind IN ('snooze', 'add', 'end')", name=op.f("overrides_kind_check")),
        sa.CheckConstraint(
            "length(trim(reason)) > 0 AND length(reason) <= 4000", name=op.f("overrides_reason_check")
        ),
        sa.ForeignKeyConstraint(["student_id"], ["scorer.students.student_id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("override_id"),
        schema="scorer",
    )
    op.create_index(
        op.f("overrides_student_id_idx"), "overrides", ["student_id"], unique=False, schema="scorer"
    )
    op.create_table(
        "performance",
        sa.Column("run_id", sa.Integer(), nullable=False),
        sa.Column("term_code", sa.Text(collation="C"), nullable=True),
        sa.Column("checkpoint", sa.Text(), nullable=False),
        sa.Column("metric", sa.Text(), nullable=False),
        sa.Column("value", sa.Double(), nullable=True),
        sa.Column("n", sa.Integer(), nullable=True),
        sa.Column("status", sa.Text(), nullable=False),
        sa.CheckConstraint(
            "(value IS NULL) = (status = 'insufficient_data')", name=op.f("performance_value_check")
        ),
        sa.CheckConstraint(
            "status IN ('ok', 'alert', 'insufficient_data')", name=op.f("performance_status_check")
        ),
        sa.CheckConstraint("value <> 'NaN'", name=op.f("performance_number_check")),
        sa.CheckConstraint("n >= 10", name=op.f("performance_n_check")),
        sa.ForeignKeyConstraint(["run_id"], ["scorer.runs.run_id"], ondelete="CASCADE"),
        sa.UniqueConstraint("term_code", "checkpoint", "metric", postgresql_nulls_not_distinct=True),
        schema="scorer",
    )
    op.create_table(
        "unscored",
        sa.Column("student_id", sa.Text(collation="C"), nullable=False),
        sa.Column("reason", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(["student_id"], ["scorer.students.student_id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("student_id"),
        schema="scorer",
    )
    op.create_table(
        "analyses",
        sa.Column("analysis_id", sa.Integer(), sa.Identity(always=False), nullable=False),
        sa.Column("checkpoint", sa.Text(), nullable=False),
        sa.Column("form", sa.Text(), nullable=False),
        sa.Column("analysed_at", sa.DateTime(timezone=True), server_default=sa.text("now()"), nullable=False),
        sa.Column("examples", sa.Integer(), nullable=False),
        sa.Column("threshold", sa.Double(), nullable=False),
        sa.Column("family", sa.Text(), nullable=False),
        sa.Column("model_version", sa.Integer(), nullable=True),
        sa.CheckConstraint("form IN ('sound', 'paper')", name=op.f("analyses_form_check")),
        sa.ForeignKeyConstraint(
            ["model_version"], ["scorer.model_versions.model_version"], ondelete="SET NULL"
        ),
        sa.PrimaryKeyConstraint("analysis_id"),
        sa.UniqueConstraint("checkpoint", "form"),
        schema="scorer",
    )
    op.create_table(
        "courses",
        sa.Column("student_id", sa.Text(collation="C"), nullable=False),
        sa.Column("term_code", sa.Text(collation="C"), nullable=False),
        sa.Column("course", sa.Text(collation="C"), nullable=False),
        sa.Column("credits", sa.Numeric(), nullable=False),
        sa.Column("result", sa.Text(), nullable=True),
        sa.Column("points", sa.Numeric(), nullable=True),
        sa.CheckConstraint(
            "result IN ('passed', 'failed', 'withdrawn', 'incomplete', 'audit')",
            name=op.f("courses_result_check"),
        ),
        sa.CheckConstraint("credits >= 0", name=op.f("courses_credits_check")),
        sa.ForeignKeyConstraint(
            ["student_id", "term_code"],
            ["scorer.enrolments.student_id", "scorer.enrolments.term_code"],
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("student_id", "term_code", "course"),
        schema="scorer",
    )
    op.create_table(
        "decisions",
        sa.Column("decision_id", sa.Integer(), sa.Identity(always=False), nullable=False),
        sa.Column("run_id", sa.Integer(), nullable=True),
        sa.Column("decided_at", sa.DateTime(timezone=True), server_default=sa.text("now()"), nullable=False),
        sa.Column("decided_by", sa.Text(), server_default=sa.text("CURRENT_USER"), nullable=False),
        sa.Column("checkpoint", sa.Text(), nullable=False),
        sa.Column("model_version", sa.Integer(), nullable=False),
        sa.Column("decision", sa.Text(), nullable=False),
        sa.Column("reason", sa.Text(), nullable=False),
        sa.Column("figures", postgresql.JSONB(), server_default="{}", nullable=False),
        sa.CheckConstraint(
            "decision IN ('promoted', 'rejected', 'unchanged', 'retired', 'pinned', 'unpinned')",
            name=op.f("decisions_decision_check"),
        ),
        sa.ForeignKeyConstraint(["model_version"], ["scorer.model_versions.model_version"]),
        sa.ForeignKeyConstraint(["run_id"], ["scorer.runs.run_id"]),
        sa.PrimaryKeyConstraint("decision_id"),
        schema="scorer",
    )
    op.create_table(
        "analysed_branches",
        sa.Column("analysis_id", sa.Integer(), nullable=False),
        sa.Column("branch", sa.Text(), nullable=False),
        sa.Column("importance", sa.Double(), nullable=False),
        sa.ForeignKeyConstraint(["analysis_id"], ["scorer.analyses.analysis_id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("analysis_id", "branch"),
        schema="scorer",
    )
    op.create_table(
        "analysed_columns",
        sa.Column("analysis_id", sa.Integer(), nullable=False),
        sa.Column("column_name", sa.Text(), nullable=False),
        sa.Column("branch", sa.Text(), nullable=True),
        sa.Column("with_outcome", sa.Double(), nullable=True),
        sa.Column("redundant_group", sa.Integer(), nullable=True),
        sa.Column("pca_importance", sa.Double(), nullable=True),
        sa.Column("model_importance", sa.Double(), nullable=True),
        sa.ForeignKeyConstraint(["analysis_id"], ["scorer.analyses.analysis_id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("analysis_id", "column_name"),
        schema="scorer",
    )
    op.create_table(
        "associations",
        sa.Column("analysis_id", sa.Integer(), nullable=False),
        sa.Column("first", sa.Text(), nullable=False),
        sa.Column("second", sa.Text(), nullable=False),
        sa.Column("pearson", sa.Double(), nullable=True),
        sa.Column("spearman", sa.Double(), nullable=True),
        sa.Column("contingency", sa.Double(), nullable=True),
        sa.Column("cramers_v", sa.Double(), nullable=True),
        sa.Column("tschuprows_t", sa.Double(), nullable=True),
        sa.Column("maximum", sa.Double(), nullable=True),
        sa.Column("chance", sa.Double(), nullable=True),
        sa.ForeignKeyConstraint(["analysis_id"], ["scorer.analyses.analysis_id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("analysis_id", "first", "second"),
        schema="scorer",
    )
    op.create_table(
        "principal_components",
        sa.Column("analysis_id", sa.Integer(), nullable=False),
        sa.Column("component", sa.Integer(), nullable=False),
        sa.Column("variance", sa.Double(), nullable=False),
        sa.Column("kept", sa.Boolean(), nullable=False),
        sa.ForeignKeyConstraint(["analysis_id"], ["scorer.analyses.analysis_id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("analysis_id", "component"),
        schema="scorer",
    )


def downgrade() -> None:
    op.drop_table("principal_components", schema="scorer")
    op.drop_table("associations", schema="scorer")
    op.drop_table("analysed_columns", schema="scorer")
    op.drop_table("analysed_branches", schema="scorer")
    op.drop_table("decisions", schema="scorer")
    op.drop_table("courses", schema="scorer")
    op.drop_table("analyses", schema="scorer")
    op.drop_table("unscored", schema="scorer")
    op.drop_table("performance", schema="scorer")
    op.drop_index(op.f("overrides_student_id_idx"), table_name="overrides", schema="scorer")
    op.drop_table("overrides", schema="scorer")
    op.drop_index(op.f("outreach_student_id_idx"), table_name="outreach", schema="scorer")
    op.drop_table("outreach", schema="scorer")
    op.drop_table("outcomes", schema="scorer")
    op.drop_index(
        "model_versions_champion_key",
        table_name="model_versions",
        schema="scorer",
        postgresql_where="status = 'champion'",
    )
    op.drop_table("model_versions", schema="scorer")
    op.drop_index(
        "listings_rank_idx", table_name="listings", schema="scorer", postgresql_where="last_run IS NULL"
    )
    op.drop_table("listings", schema="scorer")
    op.drop_table("fairness", schema="scorer")
    op.drop_table("enrolments", schema="scorer")
    op.drop_table("drift", schema="scorer")
    op.drop_table("branch_cells", schema="scorer")
    op.drop_table("bands", schema="scorer")
    op.drop_table("band_cells", schema="scorer")
    op.drop_index(op.f("alerts_run_id_idx"), table_name="alerts", schema="scorer")
    op.drop_table("alerts", schema="scorer")
    op.drop_index(op.f("advisers_adviser_idx"), table_name="advisers", schema="scorer")
    op.drop_table("advisers", schema="scorer")
    op.drop_table("terms", schema="scorer")
    op.drop_table("students", schema="scorer")
    op.drop_table("runs", schema="scorer")
    op.drop_table("reasons", schema="scorer")
    op.drop_table("programmes", schema="scorer")
    op.drop_table("predictions", schema="scorer")
    op.drop_table("erasures", schema="scorer")
    op.drop_table("erasure_key", schema="scorer")
    op.drop_table("demo", schema="scorer")
    op.drop_table("contributions", schema="scorer")
    op.drop_table("accepted_changes", schema="scorer")
