"""Each paper's system and its baselines on the paper's data: `python -m tests.benchmarks.papers [NAME]...`.

The names are those of EXPERIMENTS. With none, all of them run.
"""

import sys
from dataclasses import replace
from functools import partial

import numpy as np

from tests.benchmarks.papers_data import DATA_SETS
from training.comparison.contenders import Contender, Fitted, baseline_contender, family_contender
from training.comparison.trials import Split, evaluate, stratified_splits
from training.data import concatenate
from training.families.cnn import Cnn, SmallConvolution
from training.model import fit_model
from training.parts.augmentation import noise
from training.recipe import Recipe

SPLITS = 10
LEAK_SPLITS = 3
# The CNN paper multiplies WOU by 16, and its other data by 128.
COPIES = 16


class NarrowCnn(Cnn):
    network = partial(SmallConvolution, dense_units=(8, 4, 2))


def family(name, **parts):
    label = ", ".join([name, *(f"{part} {choice}" for part, choice in parts.items())])
    return replace(family_contender(Recipe(family=name, **parts)), name=label)


def narrow_cnn():
    def fit(train, seed, progress):
        model = fit_model(Recipe(family="cnn", seed=seed, augmentation="none"), train, family_class=NarrowCnn)
        return Fitted(model.predict, len(train))

    return Contender("cnn, augmentation none, 8-4-2", "The paper's dense layers", fit)


def baselines(names):
    return [baseline_contender(name) for name in names.split()]


def report(title, splits, contenders):
    """One line each. The differences and tests are those of the first contender against the line's."""
    print(f"\n{title}: {len(splits)} splits")
    print(f"{'':50}  accuracy   sd  macro-F1 weighted-F1 log-loss   fit  first-this  p-plain p-corrected")
    first = None
    for contender in contenders:
        result = evaluate(contender, splits)
        first = first or result
        line = (
            f"{contender.name:50} {result.mean('accuracy'):8.2%} {100 * result.deviation('accuracy'):5.1f}"
            f" {result.mean('macro_f1'):8.3f} {result.mean('weighted_f1'):10.3f}"
            f" {result.mean('log_loss'):9.3f} {result.fit_seconds:6.1f}s"
        )
        if result is not first:
            test = first.against(result, "accuracy")
            line += f" {100 * test.difference:+9.2f} {test.plain_p:9.3f} {test.corrected_p:9.3f}"
        print(line, flush=True)


def compare(data, *contenders):
    report(data, stratified_splits(DATA_SETS[data](), SPLITS), [*contenders, *baselines("majority")])


def multiplied(dataset, seed):
    """The examples and their noisy copies. A copy keeps its student's id, and so its fold."""
    templates = dataset.take(np.tile(np.arange(len(dataset)), COPIES - 1))
    frame = noise.synthesise(dataset, templates, np.random.default_rng(seed))
    return concatenate(dataset, replace(templates, frame=frame))


def leak(data):
    """The same CNN and the same copies, made before the split (wrong) and after it (right)."""
    dataset, network = DATA_SETS[data](), [family("cnn", augmentation="none")]
    everything = multiplied(dataset, 0)
    strangers = replace(everything, students=np.arange(len(everything)).astype(str))
    report(f"{data}, copied before the split", stratified_splits(strangers, LEAK_SPLITS), network)

    def copied_after(split, steps):
        train, test = split.examples(steps)
        return multiplied(train, 0), test

    honest = [Split(one.name, partial(copied_after, one)) for one in stratified_splits(dataset, LEAK_SPLITS)]
    report(f"{data}, copied after the split", honest, network)


def cnn(data, *more):
    compare(data, family("cnn", augmentation="none"), family("cnn"), *more)


EXPERIMENTS = {
    "mbdnn": lambda: compare(
        "portalegre", family("mbdnn"), *baselines("knn svc decision-tree bagging single-dnn")
    ),
    "mbcnn": lambda: compare(
        "portalegre",
        family("mbcnn"),
        *baselines("knn svc decision-tree bagging random-forest xgboost single-dnn single-cnn"),
    ),
    "attention-lstm": lambda: compare(
        "xapi",
        family("attention-lstm"),
        family("attention-lstm", augmentation="none", ensemble="mean"),
        *baselines("knn decision-tree svc naive-bayes random-forest mlp"),
    ),
    "cnn-xapi": lambda: cnn("xapi", narrow_cnn(), family("fusion")),
    **{f"cnn-{data}": partial(cnn, data) for data in DATA_SETS if data.startswith(("uci", "wou"))},
    "leak": lambda: leak("xapi"),
    "multiview": lambda: compare("xapi", family("multiview"), family("multiview", augmentation="none")),
}

if __name__ == "__main__":
    names = sys.argv[1:] or list(EXPERIMENTS)
    if unknown := set(names) - set(EXPERIMENTS):
        sys.exit(f"There is no experiment {min(unknown)!r}. Choose from: {', '.join(EXPERIMENTS)}.")
    for name in names:
        EXPERIMENTS[name]()
