"""`scorer compare`: run the contenders on the splits (contest), then report (report, charts)."""
