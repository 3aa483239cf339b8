"""What the templates use to write figures, days and addresses."""

import re
from datetime import date, datetime
from typing import Any
from urllib.parse import quote
from zoneinfo import ZoneInfo

from flask import Flask, g, request, url_for

from scorer.advising import wording
from scorer.web import charts
from scorer.web.lists import LIST_ARGUMENTS
from scorer.wording import ABSENT

EMAIL = re.compile(r"\w[\w.+'%=&#-]*@[\w-]+(\.[\w-]+)+")
# Up to any words, such as an extension, or a second number. Brackets count only around digits.
PHONE = re.compile(r"\+?(\d|\(\+?\d+\)|[ \u00a0.\-\u2010-\u2015]|/(?=\d)){5,}")
# "(0)" is dialled only from within the country, and a spreadsheet may have added ".0".
NOT_DIALLED = re.compile(r"(?<=\d)\s*\(0\)|\.0$|[^\d+]")
# A longer run of digits is two numbers.
PHONE_DIGITS = range(5, 16)


def add_formats(app: Flask) -> None:
    """Makes these functions known to the app's templates."""
    app.jinja_env.globals.update(wording=wording, charts=charts, link=link, address_of=address_of)
    app.jinja_env.filters.update(
        percent=wording.percent,
        points=wording.points,
        words=wording.words,
        day=wording.day,
        college_day=college_day,
        figure=figure,
    )


def figure(value: float | None, form: str = ".3f") -> str:
    """A number in a format of Python's, or a dash."""
    return ABSENT if value is None else format(value, form)


def college_day(moment: datetime) -> date:
    """The day that it was at the college."""
    return moment.astimezone(ZoneInfo(g.may["time_zone"])).date()


def link(endpoint: str = "", **changes: object) -> str:
    """The address of this page or another, with the request's filters, some of them changed."""
    kept = {name: value for name, value in request.args.items() if name in LIST_ARGUMENTS}
    own = {} if endpoint else request.view_args or {}
    arguments: dict[str, Any] = {name: value for name, value in (kept | own | changes).items() if value}
    return url_for(endpoint or request.endpoint or "", **arguments)


def address_of(kind: str, value: str) -> str | None:
    """The link that writes to or rings the first address or number in a cell. None if there is none."""
    if kind == "email" and (found := EMAIL.search(value)):
        return "mailto:" + quote(found[0], safe="@")
    if kind == "phone" and (found := PHONE.search(value)):
        number = NOT_DIALLED.sub("", found[0])
        return f"tel:{number}" if len(number.lstrip("+")) in PHONE_DIGITS else None
    return None
