-- The three group roles and all that they may do. It can be run again. Nothing is granted on a table.

DO $$
DECLARE
    role text;
BEGIN
    FOREACH role IN ARRAY ARRAY[{names}] LOOP
        IF NOT EXISTS (SELECT FROM pg_roles WHERE rolname = role) THEN
            EXECUTE format('CREATE ROLE %I NOLOGIN', role);
        END IF;
        EXECUTE format('GRANT CONNECT ON DATABASE %I TO %I', current_database(), role);
    END LOOP;
END
$$;

REVOKE ALL ON SCHEMA scorer, student_risk FROM PUBLIC, {registrar}, {adviser}, {bi};
REVOKE ALL ON ALL TABLES IN SCHEMA scorer FROM PUBLIC, {registrar}, {adviser}, {bi};
REVOKE ALL ON
    {every_view}
FROM PUBLIC, {registrar}, {adviser}, {bi};

GRANT USAGE ON SCHEMA student_risk TO {registrar}, {adviser}, {bi};

-- These hold no id, no one student's values and no group under 10.
GRANT SELECT ON
    student_risk.runs,
    student_risk.model_versions,
    student_risk.calibration,
    student_risk.risk_summary,
    student_risk.branch_summary,
    student_risk.bands,
    student_risk.decisions,
    student_risk.alerts,
    student_risk.drift,
    student_risk.fairness,
    student_risk.performance,
    student_risk.analyses,
    student_risk.associations,
    student_risk.redundant_columns,
    student_risk.principal_components,
    student_risk.column_importance,
    student_risk.branch_importance
TO {registrar}, {adviser}, {bi};

-- These show the login's own caseload ...
GRANT SELECT ON
    student_risk.students,
    student_risk.current_scores,
    student_risk.outcome_probabilities,
    student_risk.branch_contributions,
    student_risk.reasons,
    student_risk.score_history,
    student_risk.at_risk_list,
    student_risk.list_filters,
    student_risk.left_list,
    student_risk.unscored,
    student_risk.without_adviser,
    student_risk.outreach,
    student_risk.overrides
TO {registrar}, {adviser};

-- ... or every student, to whoever may read this one.
GRANT SELECT ON student_risk.caseloads TO {registrar};

-- The author and the time are left to the server.
GRANT INSERT (student_id, contacted_on, channel, note) ON student_risk.outreach TO {registrar}, {adviser};
GRANT INSERT (student_id, kind, reason, expires_on) ON student_risk.overrides TO {registrar}, {adviser};
