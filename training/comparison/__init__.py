"""Families and the papers' baselines, side by side on the same splits. Start reading at `trials.py`."""
