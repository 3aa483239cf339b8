"""Keeps the nightly run going unattended: the schedule, the worker, status, the webhook and pruning."""
