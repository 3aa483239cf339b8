"""Keeps the nightly run going unattended."""
