"""The papers' data sets, with the papers' own columns and branches."""

import numpy as np
import pandas as pd

from tests.shared_data import DATA_DIR
from training.comparison.trials import stratified_splits
from training.data import Dataset, Feature, conform


def portalegre():
    """All 36 columns, in the three branches of the MBDNN paper's table 2."""
    table = pd.read_csv(DATA_DIR / "portalegre/data.csv", sep=";").rename(columns=str.strip)
    coded = set(pd.read_csv(DATA_DIR / "portalegre/codebook.csv")["column"].str.strip())

    def branch(name):
        if name.startswith("Curricular") and "without" not in name:
            return "academic"
        return "family" if name.startswith(("Mother", "Father")) else "socioeconomic"

    return _dataset(
        table.astype(dict.fromkeys(coded, "str")), "Target", ("Dropout", "Enrolled", "Graduate"), branch
    )


def xapi():
    return _dataset(pd.read_csv(DATA_DIR / "xapi/xAPI-Edu-Data.csv"), "Class", ("L", "M", "H"))


def uci(*subjects):
    """The 32 columns before the final mark, and whether that mark fails."""
    files = [pd.read_csv(DATA_DIR / f"uci_student/student-{subject}.csv", sep=";") for subject in subjects]
    table = pd.concat(files, ignore_index=True)
    table["G3"] = np.where(table["G3"] < 10, "fail", "pass")
    return _dataset(table, "G3", ("fail", "pass"))


def wou(*left_out):
    """The paper's eight columns include the final exam and the total, which give the outcome away."""
    table = pd.read_csv(DATA_DIR / "wou/Student Performance Prediction-Binary.csv")
    return _dataset(table.drop(columns=["Student ID", *left_out]), "Class", ("W", "G"))


DATA_SETS = {
    "portalegre": portalegre,
    "xapi": xapi,
    "uci-math": lambda: uci("mat"),
    "uci-por": lambda: uci("por"),
    "uci-fused": lambda: uci("mat", "por"),
    "wou": wou,
    "wou-early": lambda: wou("Final Exam [35]", "Course Grade", "Total [100]"),
}


def split(dataset, seed):
    """The stratified 80/20 split with this seed, as training and test examples."""
    return stratified_splits(dataset, seed + 1)[seed].examples(0)


def _dataset(table, outcome, classes, branch=lambda name: "all"):
    labels = table.pop(outcome).map(classes.index).to_numpy()
    kinds = {name: "number" if pd.api.types.is_numeric_dtype(table[name]) else "category" for name in table}
    features = tuple(Feature(name, kind, branch(name), name) for name, kind in kinds.items())
    return Dataset(conform(table, features), features, classes, labels, np.arange(len(table)).astype(str))
