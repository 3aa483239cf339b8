"""When the worker runs."""

from scorer.config.section import Section


class Worker(Section):
    schedule: str = "0 2 * * *"
    time_zone: str = "UTC"
