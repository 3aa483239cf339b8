"""How often a listed student's top reason is among the top three of their sampled Shapley values.

python -m tests.benchmarks.reasons_agreement [portalegre|midfield] [--students N] [--family NAME]
"""

import argparse
import os
from collections import Counter
from datetime import date

import numpy as np

from scorer.demo import scenes
from scorer.demo.files import find_files
from scorer.nightly import nightly_run
from scorer.records.snapshot import read_records
from scorer.reports.attribution import background_frame
from scorer.scoring.facts import gather_facts
from scorer.store.connection import URL_VARIABLE, connect
from scorer.store.versions import load_model
from scorer.targets import open_target
from tests.servers import temporary_databases
from tests.shared_data import DATA_DIR
from training.analysis.attribution import by_shap
from training.families import steps_wanted

SCENES = {
    "portalegre": lambda: scenes.portalegre(find_files("portalegre", DATA_DIR), seed=0),
    "midfield": lambda: scenes.midfield(find_files("midfield", DATA_DIR / "midfield/b"), date(2016, 12, 31)),
}
# A listed student with no reason at all counts as a miss.
TOP_REASONS = """
    SELECT student_id, feature
    FROM student_risk.at_risk_list
    LEFT JOIN (SELECT student_id, feature FROM student_risk.reasons WHERE position = 1) AS top
        USING (student_id)
    ORDER BY rank
"""
BLANK_FIRST = """
    SELECT avg((split_part(top_reasons, ' | ', 1) LIKE '%not recorded%')::int) FROM student_risk.at_risk_list
"""


def shapley_places(connection, config, as_of, most):
    """For listed students spread evenly down the list: the top reason, and its place by Shapley value."""
    listed = connection.execute(TOP_REASONS).fetchall()
    chosen = [listed[row] for row in np.linspace(0, len(listed) - 1, min(most, len(listed))).astype(int)]
    [(version,)] = connection.execute("SELECT DISTINCT model_version FROM student_risk.current_scores")
    model = load_model(connection, version)
    target = open_target(read_records(connection, config), config, as_of)
    [(checkpoint, current)] = target.current.items()
    frame = current.inputs(steps_wanted(model.recipe.family)).frame
    allowed = {wording.source: wording.feature for wording in gather_facts(current, frame, model)[0]}
    background = background_frame(target, checkpoint, model)
    places = []
    for student_id, reason in chosen:
        values = by_shap(model, frame[current.student_ids == student_id], background).by_source
        ranks = values[list(allowed)].rename(allowed).rank(ascending=False)
        places.append((reason, ranks.get(reason, np.inf)))
    return len(listed), places


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="?", choices=SCENES, default="portalegre")
    parser.add_argument("--students", type=int, default=1000)
    parser.add_argument("--family", default="branchnet")
    options = parser.parse_args()
    with temporary_databases() as databases:
        os.environ[URL_VARIABLE] = databases.new()
        scene = SCENES[options.data]()
        config = scene.config.with_family(options.family)
        nightly_run(scene.url, config, scene.days[-1])
        with connect(scene.url) as connection:
            [(blank,)] = connection.execute(BLANK_FIRST)
            listed, places = shapley_places(connection, config, scene.days[-1], options.students)
    print(f"{options.data}, {options.family}: {len(places)} of {listed} listed students")
    for top in (1, 3):
        count = sum(place <= top for _, place in places)
        print(f"  top reason in the top {top} of the Shapley values: {count} ({count / len(places):.1%})")
    print(f"  lead with a blank: {blank:.1%}")
    print("  misses:", dict(Counter(reason for reason, place in places if place > 3)))


if __name__ == "__main__":
    main()
