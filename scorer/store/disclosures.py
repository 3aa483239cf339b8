"""Remembers what has been disclosed, so that figures are replaced only once enough students have changed."""

from collections.abc import Callable
from typing import TypeVar

import numpy as np
from pydantic import TypeAdapter

from scorer.disclosure import FEWEST_CHANGES, Census
from scorer.store.connection import Connection
from scorer.store.queries import query

# More than the latest, since records can change and then change almost all the way back.
KEPT = 20

Figures = TypeVar("Figures")


def disclose(
    connection: Connection,
    subject: str,
    census: Census,
    kind: type[Figures],
    fresh: Callable[[], Figures],
    rescored: Callable[[Figures], Figures] | None = None,
) -> Figures:
    """The figures to show on a subject: `fresh` ones, unless they would be too like some already shown.

    Many new scores do not hide that one student has left a group. So while only a few have come or gone,
    the earlier figures stand, or else `rescored` gives new ones that keep their groups' sizes.
    """
    adapter = TypeAdapter(kind)
    earlier = {
        number: Census(np.frombuffer(roll, "<u2"), np.frombuffer(scores, "<u2"))
        for number, roll, scores in connection.execute(query("summaries.censuses"), [subject])
    }
    alike = [number for number, each in earlier.items() if census.changed(each) < FEWEST_CHANGES]
    near = [number for number, each in earlier.items() if 0 < census.moved(each) < FEWEST_CHANGES]
    if alike or near:
        [(stored,)] = connection.execute(query("summaries.disclosed"), [(alike or near)[0]])
        figures = adapter.validate_json(stored)
        if alike or rescored is None:
            return figures
        figures, census = rescored(figures), Census(earlier[near[0]].roll, census.scores)
    else:
        figures = fresh()
    row = [subject, census.roll.tobytes(), census.scores.tobytes(), adapter.dump_json(figures).decode()]
    connection.execute(query("summaries.disclose"), row)
    connection.execute(query("summaries.forget"), [subject, KEPT])
    return figures
