-- What `scorer analyze` found: the latest analysis of each checkpoint and form. No row is about a student.

-- The digits that the reader is shown, by the rule of scorer/disclosure.py.
CREATE OR REPLACE VIEW scorer.readable_analyses AS
SELECT *, CASE WHEN sees_everyone THEN 30 WHEN examples >= 5000 THEN 3 ELSE 2 END AS digits
FROM scorer.analyses, scorer.reader;

-- Readers: everybody
CREATE OR REPLACE VIEW student_risk.analyses WITH (security_barrier) AS
SELECT
    checkpoint,
    form,
    analysed_at,
    CASE WHEN sees_everyone THEN examples ELSE (examples + 2) / 5 * 5 END AS examples,
    threshold,
    family,
    model_version,
    (SELECT simulated FROM scorer.publication)
FROM scorer.readable_analyses;

CALL scorer.describe('student_risk.analyses', 'The latest analysis of each checkpoint, in each form.', '{
    "form": "sound, or paper: every column read as raw numbers, which gives artefacts.",
    "analysed_at": "When the analysis was made.",
    "examples": "How many labelled examples it read.",
    "threshold": "The maximum association at which columns count as redundant.",
    "family": "The kind of model whose importance was measured.",
    "model_version": "That model. NULL if one was trained for the analysis and not stored."
}');

-- Readers: everybody
CREATE OR REPLACE VIEW student_risk.associations WITH (security_barrier) AS
SELECT
    checkpoint,
    form,
    column_name,
    other_column,
    round(pearson::numeric, digits)::float8 AS pearson,
    round(spearman::numeric, digits)::float8 AS spearman,
    round(contingency::numeric, digits)::float8 AS contingency,
    round(cramers_v::numeric, digits)::float8 AS cramers_v,
    round(tschuprows_t::numeric, digits)::float8 AS tschuprows_t,
    round(maximum::numeric, digits)::float8 AS maximum,
    round(chance::numeric, digits)::float8 AS chance,
    (SELECT simulated FROM scorer.publication)
FROM scorer.readable_analyses
JOIN scorer.associations USING (analysis_id)
CROSS JOIN LATERAL (VALUES (first, second), (second, first)) AS both_ways (column_name, other_column);

CALL scorer.describe('student_risk.associations', 'How every two columns go together, listed both ways round.', '{
    "form": "The form of the analysis, as in analyses.",
    "column_name": "A column, or [outcome].",
    "other_column": "Another.",
    "pearson": "Pearson''s correlation, from -1 to 1. NULL where a column''s values have no order.",
    "spearman": "Spearman''s rank correlation, likewise.",
    "contingency": "Pearson''s contingency coefficient, from 0 to under 1.",
    "cramers_v": "Cramer''s V, from 0 to 1.",
    "tschuprows_t": "Tschuprow''s T, from 0 to 1.",
    "maximum": "The largest of the five in size. NULL for a constant column, or under 30 examples in common.",
    "chance": "About what the maximum would be if the two were unrelated."
}');

-- Readers: everybody
CREATE OR REPLACE VIEW student_risk.redundant_columns WITH (security_barrier) AS
SELECT checkpoint, form, redundant_group, column_name, branch, (SELECT simulated FROM scorer.publication)
FROM scorer.readable_analyses
JOIN scorer.analysed_columns USING (analysis_id)
WHERE redundant_group IS NOT NULL;

CALL scorer.describe('student_risk.redundant_columns', 'Groups of columns that say much the same.', '{
    "form": "The form of the analysis, as in analyses.",
    "redundant_group": "Numbered from 1, largest first. Every two columns of a group reach the threshold.",
    "column_name": "A column of the group."
}');

-- Readers: everybody
CREATE OR REPLACE VIEW student_risk.principal_components WITH (security_barrier) AS
SELECT
    checkpoint,
    form,
    component,
    round(variance::numeric, digits)::float8 AS variance,
    round((variance / sum(variance) OVER analysis)::numeric, digits)::float8 AS share,
    round((sum(variance) OVER (analysis ORDER BY component) / sum(variance) OVER analysis)::numeric, digits)::float8 AS cumulative_share,
    kept,
    (SELECT simulated FROM scorer.publication)
FROM scorer.readable_analyses
JOIN scorer.principal_components USING (analysis_id)
WINDOW analysis AS (PARTITION BY analysis_id);

CALL scorer.describe('student_risk.principal_components', 'The variance that each principal component explains.', '{
    "form": "The form of the analysis, as in analyses.",
    "component": "Numbered from 1, largest first.",
    "variance": "Its eigenvalue.",
    "share": "Its share of the whole variance.",
    "cumulative_share": "The share of this component and those before it.",
    "kept": "True for the fewest components that explain 85%, from which pca_importance is taken."
}');

-- Readers: everybody
CREATE OR REPLACE VIEW student_risk.column_importance WITH (security_barrier) AS
SELECT
    checkpoint,
    form,
    column_name,
    branch,
    round(model_importance::numeric, digits)::float8 AS model_importance,
    round(pca_importance::numeric, digits)::float8 AS pca_importance,
    round(with_outcome::numeric, digits)::float8 AS with_outcome,
    (SELECT simulated FROM scorer.publication)
FROM scorer.readable_analyses
JOIN scorer.analysed_columns USING (analysis_id);

CALL scorer.describe('student_risk.column_importance', 'How much each column matters, by three measures.', '{
    "form": "The form of the analysis, as in analyses.",
    "column_name": "The column, as the file names it.",
    "model_importance": "The mean size of its effect on the log-odds. NULL if the model does not read it.",
    "pca_importance": "Its weight in the leading principal components. This ignores the outcome.",
    "with_outcome": "Its maximum association with the outcome."
}');

-- Readers: everybody
CREATE OR REPLACE VIEW student_risk.branch_importance WITH (security_barrier) AS
SELECT
    checkpoint,
    form,
    branch,
    round(importance::numeric, digits)::float8 AS importance,
    round((importance / nullif(sum(importance) OVER (PARTITION BY analysis_id), 0))::numeric, digits)::float8 AS share,
    (SELECT simulated FROM scorer.publication)
FROM scorer.readable_analyses
JOIN scorer.analysed_branches USING (analysis_id);

CALL scorer.describe('student_risk.branch_importance', 'How much each branch moves the model''s risk.', '{
    "form": "The form of the analysis, as in analyses.",
    "importance": "The mean size of its contribution, in log-odds.",
    "share": "Its share of all the branches'' importance."
}');

-- No later file has a view with exact figures.
CALL scorer.fence_exact_figures();
