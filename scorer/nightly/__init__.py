"""The nightly run. Start reading at `run.py`."""
