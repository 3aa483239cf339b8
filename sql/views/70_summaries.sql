-- The run writes these cells, having pooled the small ones: see scorer/scoring/summaries.py.

-- Readers: everybody
CREATE OR REPLACE VIEW student_risk.risk_summary WITH (security_barrier) AS
SELECT term_code, programme, band, n, mean, run_id, as_of, (SELECT simulated FROM scorer.publication)
FROM (SELECT band_cells.*, as_of FROM scorer.band_cells JOIN scorer.runs USING (run_id)) AS cells;

CALL scorer.describe('student_risk.risk_summary', 'Students by programme and band, in the last run of each term.', '{
    "programme": "The programme. Small ones are pooled as Other programmes.",
    "band": "The band. Small cells, and those that would give them away, are pooled as Pooled bands.",
    "n": "How many students. Never under 10.",
    "mean": "Their mean risk."
}');

-- Readers: everybody
CREATE OR REPLACE VIEW student_risk.branch_summary WITH (security_barrier) AS
SELECT term_code, programme, branch, n, mean, run_id, as_of, (SELECT simulated FROM scorer.publication)
FROM (SELECT branch_cells.*, as_of FROM scorer.branch_cells JOIN scorer.runs USING (run_id)) AS cells;

CALL scorer.describe('student_risk.branch_summary', 'Mean contributions by programme, in the last run of each term.', '{
    "programme": "The programme. Small ones are pooled as Other programmes.",
    "n": "How many students. Never under 10.",
    "mean": "Their mean contribution, in log-odds. It is 0 for a student whose model lacks the branch."
}');
