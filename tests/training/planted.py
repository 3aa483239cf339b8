"""A small dataset with a known signal, for the models' tests."""

import numpy as np
import pandas as pd

from training.data import Dataset, Feature

FEATURES = (
    Feature("grade", "number", "academic", "grade"),
    Feature("fees", "category", "money", "fees"),
    Feature("grade_change", "number", "academic", "grade"),
    Feature("logins", "number", "engagement", "logins"),
    Feature("noise", "number", "engagement", "noise"),
    Feature("programme", "category", "academic", "programme"),
)
SOURCES = ("grade", "fees", "logins", "noise", "programme")


def planted(rows=600, seed=0, classes=3):
    """Low grades, late fees and few logins raise the risk. `noise` and `programme` do nothing."""
    random = np.random.default_rng(seed)
    grade, change, logins, noise = random.normal(size=(4, rows))
    late = random.random(rows) < 0.3
    log_odds = -1.5 - 1.8 * grade + 1.5 * late - logins * (0.4 + late)
    at_risk = random.random(rows) < 1 / (1 + np.exp(-log_odds))
    others = 1 + (classes > 2) * (change + random.normal(size=rows) > 0)
    frame = pd.DataFrame(
        {
            "grade": 12 + 3 * grade,
            "fees": pd.Categorical(np.where(late, "late", "paid")),
            "grade_change": np.where(random.random(rows) < 0.1, np.nan, change),
            "logins": logins,
            "noise": noise,
            "programme": pd.Categorical(random.choice(["art", "law", "maths"], rows)),
        }
    )
    students = np.array([f"s{seed}-{row}" for row in range(rows)], dtype=object)
    names = ("dropout", "enrolled", "graduate")[:classes]
    return Dataset(frame, FEATURES, names, np.where(at_risk, 0, others), students)


def log_odds(probabilities):
    return np.log(probabilities[:, 0]) - np.log1p(-probabilities[:, 0])
