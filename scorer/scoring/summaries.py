"""Counts students by programme and band, so that no group under 10 is shown or can be worked out.

A reader is taken to know each programme's total and each band's. Small cells are pooled within their
programme, along with enough others that no sum or difference of figures isolates a few students.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from itertools import combinations

from psycopg import sql

from scorer.store.connection import Connection

SMALLEST_GROUP = 10
OTHER_PROGRAMMES = "Other programmes"
NO_PROGRAMME = "No programme"
POOLED_BANDS = "Pooled bands"

Cell = tuple[str, str]

BAND_TOTALS = """
    SELECT programme, names[width_bucket(risk, floors)], count(*), sum(risk)
    FROM scorer.held_predictions, (
        SELECT array_agg(band ORDER BY position DESC), array_agg(lowest_risk ORDER BY position DESC)
        FROM scorer.bands WHERE run_id = %s
    ) AS bands (names, floors)
    WHERE target = 'main'
    GROUP BY 1, 2
"""

# One sum for each place in the array is far quicker than unnesting every student's.
BRANCH_TOTALS = """
    SELECT programme, branch, total
    FROM (
        SELECT programme, model_version, ARRAY[{sums}] AS totals
        FROM scorer.held_predictions JOIN scorer.contributions USING (prediction_id)
        WHERE target = 'main'
        GROUP BY 1, 2
    ) AS by_model
    JOIN scorer.model_versions USING (model_version)
    CROSS JOIN unnest(branches, totals) AS parts (branch, total)
    WHERE branch IS NOT NULL
"""


def write_summaries(connection: Connection, run_id: int) -> None:
    """Replaces the term's summaries. The run calls it once its predictions, bands and term are written."""
    totals = connection.execute(BAND_TOTALS, [run_id]).fetchall()
    programmes = list({programme for programme, *_ in totals if programme})
    connection.execute("DELETE FROM scorer.programmes")
    connection.execute("INSERT INTO scorer.programmes SELECT unnest(%s::text[])", [programmes])
    totals = [(programme or NO_PROGRAMME, *rest) for programme, *rest in totals]
    sizes: Counter[str] = Counter()
    for programme, _, count, _ in totals:
        sizes[programme] += count
    shown_as = pool_programmes(sizes)
    counts: Counter[Cell] = Counter()
    for programme, band, count, _ in totals:
        counts[shown_as[programme], band] += count
    hidden = cells_to_pool(counts)

    bands: dict[Cell, list[float]] = defaultdict(lambda: [0, 0.0])
    for programme, band, count, risk in totals:
        cell = shown_as[programme], band
        sums = bands[(cell[0], POOLED_BANDS) if cell in hidden else cell]
        sums[:] = sums[0] + count, sums[1] + risk
    # Every branch is averaged over the whole programme, or the counts would tell checkpoints apart.
    branches: dict[Cell, list[float]] = {}
    for programme, branch, total in branch_totals(connection):
        cell = shown_as[programme or NO_PROGRAMME], branch
        if cell not in branches:
            branches[cell] = [sum(n for (name, _), n in counts.items() if name == cell[0]), 0.0]
        branches[cell][1] += total

    [(term,)] = connection.execute("SELECT term_code FROM scorer.runs WHERE run_id = %s", [run_id]).fetchall()
    for table, cells in (("band_cells", bands), ("branch_cells", branches)):
        connection.execute(f"DELETE FROM scorer.{table} WHERE term_code IS NOT DISTINCT FROM %s", [term])
        connection.cursor().executemany(
            f"INSERT INTO scorer.{table} VALUES (%s, %s, %s, %s, %s, %s)",
            [
                (run_id, term, *cell, n, total / n)
                for cell, (n, total) in cells.items()
                if n >= SMALLEST_GROUP
            ],
        )


def branch_totals(connection: Connection) -> list[tuple[str | None, str, float]]:
    [(most,)] = connection.execute("SELECT max(cardinality(branches)) FROM scorer.model_versions").fetchall()
    sums = sql.SQL(", ").join(sql.SQL("sum(log_odds[{}])").format(place + 1) for place in range(most))
    return connection.execute(sql.SQL(BRANCH_TOTALS).format(sums=sums)).fetchall()


def pool_programmes(sizes: Mapping[str, int]) -> dict[str, str]:
    """The name under which each programme is shown."""
    shown_as, pooled = {}, 0
    for programme in sorted(sizes, key=lambda name: (sizes[name], name)):
        joins = sizes[programme] < SMALLEST_GROUP or 0 < pooled < SMALLEST_GROUP
        shown_as[programme] = OTHER_PROGRAMMES if joins else programme
        pooled += sizes[programme] if joins else 0
    return shown_as


def cells_to_pool(counts: Mapping[Cell, int]) -> set[Cell]:
    """Hidden cells link programmes to bands, and a reader can work out just the sums that cut that graph."""
    programmes = sorted({programme for programme, _ in counts})
    bands = sorted({band for _, band in counts})
    hidden = {cell for cell, count in counts.items() if count < SMALLEST_GROUP}

    def weight(cells: list[Cell]) -> int:
        return sum(counts[cell] for cell in cells if cell in hidden)

    def smallest_shown(cells: list[Cell]) -> list[Cell]:
        return sorted((cell for cell in cells if cell not in hidden), key=counts.__getitem__)[:1]

    def cells_of(programme: str, among: list[str]) -> list[Cell]:
        return [(programme, band) for band in among if (programme, band) in counts]

    def widen(sides: list[tuple[list[Cell], list[Cell]]]) -> list[Cell]:
        """The fewest students to hide so that the cut holds more."""
        options = []
        for left, right in sides:
            lighter = [side for side in (left, right) if weight(side) == min(weight(left), weight(right))]
            extra = [cell for side in lighter for cell in smallest_shown(side)]
            if len(extra) == len(lighter):
                options.append(extra)
        return min(options, key=lambda cells: sum(counts[cell] for cell in cells), default=[])

    before = None
    while len(hidden) != before:
        before = len(hidden)
        for programme in programmes:
            if 0 < weight(row := cells_of(programme, bands)) < SMALLEST_GROUP:
                hidden.update(smallest_shown(row))
        for some, others in splits(bands):
            sides = [(cells_of(programme, some), cells_of(programme, others)) for programme in programmes]
            if 0 < sum(min(weight(left), weight(right)) for left, right in sides) < SMALLEST_GROUP:
                hidden.update(widen(sides))
    return hidden


def splits(bands: list[str]) -> Iterator[tuple[list[str], list[str]]]:
    for size in range(1, len(bands) // 2 + 1):
        for some in combinations(bands, size):
            yield list(some), [band for band in bands if band not in some]
