"""The analysis as an HTML report, and its gist for the terminal."""

from pathlib import Path

import pandas as pd

from scorer.config import Config
from scorer.reports.analysis import charts
from scorer.reports.analysis.measuring import OUTCOME, Analysis
from scorer.reports.page import write_page
from scorer.reports.table import Table, decimal
from scorer.terminal import say
from scorer.wording import ABSENT, percent
from training.analysis.associations import as_matrix

MOST_IN_HEAT_MAP = 60
MOST_BARS = 20
MOST_PAIRS = 15
MOST_AT_TERMINAL = 10
MEASURE_TITLES = {
    "pearson": "Pearson",
    "spearman": "Spearman",
    "contingency": "C",
    "cramers_v": "V",
    "tschuprows_t": "T",
    "maximum": "Maximum",
    "chance": "Chance",
}


def print_analysis(analysis: Analysis) -> None:
    components, columns = analysis.components, _column_table(analysis)
    say(f"{analysis.examples:,} labelled examples at {analysis.checkpoint}, in the {analysis.form} form.")
    say(f"Importance is that of {_model_name(analysis)}.\n")
    _branch_table(analysis).print()
    say()
    Table(columns.headers, columns.rows[:MOST_AT_TERMINAL], columns.text).print()
    say(f"\nGroups of redundant columns (association {analysis.threshold:g} or more): {len(analysis.groups)}")
    for number, group in enumerate(analysis.groups, 1):
        say(f"  {number}. {'; '.join(group.columns)}")
    explained = percent(components.shares[: components.kept].sum())
    say(f"\n{components.kept} of {len(components.variances)} principal components explain {explained}.")


def write_report(path: Path, config: Config, analysis: Analysis) -> None:
    columns, pairs = analysis.columns, analysis.pairs.sort_values("maximum", ascending=False, kind="stable")
    measured = columns[columns["pca_importance"].notna()]
    mapped = measured.loc[measured["with_outcome"].fillna(0).nlargest(MOST_IN_HEAT_MAP, keep="first").index]
    in_order = [name for name in measured.sort_values("branch", kind="stable").index if name in mapped.index]
    with_outcome = pairs["second"] == OUTCOME
    branches = pd.Series({branch: branch for branch in columns["branch"].dropna()})

    def ranking(name: str, unit: str) -> str:
        return charts.ranking(columns[name].dropna().nlargest(MOST_BARS), columns["branch"], unit)

    write_page(
        path,
        "analysis.html",
        config,
        analysis=analysis,
        model=_model_name(analysis),
        measured=len(measured),
        mapped=len(mapped),
        heat_map=charts.heat_map(as_matrix(pairs, [*in_order, OUTCOME])),
        outcome_table=_pair_table(pairs[with_outcome].head(MOST_PAIRS), {"first": "Column"}),
        pair_table=_pair_table(pairs[~with_outcome].head(MOST_PAIRS), {"first": "Column", "second": "With"}),
        variance_chart=charts.variance_chart(analysis.components),
        pca_chart=ranking("pca_importance", "PCA importance"),
        branch_chart=charts.ranking(analysis.branches, branches, "Mean size of contribution (log-odds)"),
        column_chart=ranking("model_importance", "Mean size of effect (log-odds)"),
        column_table=_column_table(analysis),
    )


def _model_name(analysis: Analysis) -> str:
    if analysis.model_version is None:
        return f"a {analysis.family} model trained for this analysis and not stored"
    return f"the champion, {analysis.family} model version {analysis.model_version}"


def _branch_table(analysis: Analysis) -> Table:
    total = analysis.branches.sum()
    rows = [
        [str(branch), decimal(size), percent(size / total if total else None)]
        for branch, size in analysis.branches.items()
    ]
    return Table(["Branch", "Importance", "Share"], rows)


def _column_table(analysis: Analysis) -> Table:
    columns = analysis.columns.sort_values(["model_importance", "with_outcome"], ascending=False)
    figures = columns[["model_importance", "with_outcome", "pca_importance"]].map(decimal)
    rows = pd.concat([columns["branch"].fillna(ABSENT), figures], axis=1).itertuples()
    return Table(["Column", "Branch", "Importance", "With outcome", "PCA"], list(rows), text=2)


def _pair_table(pairs: pd.DataFrame, names: dict[str, str]) -> Table:
    figures = pairs[list(MEASURE_TITLES)].dropna(axis=1, how="all").map(decimal, digits=2)
    rows = pd.concat([pairs[list(names)], figures], axis=1).itertuples(index=False)
    return Table([*names.values(), *figures.columns.map(MEASURE_TITLES)], list(rows), text=len(names))
