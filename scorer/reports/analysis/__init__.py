"""`scorer analyze`: find (findings), store in the views (storing), and report (report, charts)."""
