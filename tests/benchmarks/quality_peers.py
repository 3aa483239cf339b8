"""The product's default model and its peers. Each maps training examples and a frame to probabilities."""

import warnings
from copy import deepcopy

import numpy as np

from training.data import conform, stack_frames
from training.encoding import Encoder
from training.folds import folds_of
from training.model import fit_model
from training.recipe import Recipe

SMALL, LARGE = 2_000, 20_000


def branchnet(train, frame, threads):
    return fit_model(Recipe(), train).predict(frame)


def lightgbm(train, frame, threads):
    """Settings tuned on Portalegre and on MIDFIELD. On small data, cross-validation picks the trees."""
    import lightgbm as library

    known, unknown = _tables(train, frame)
    settings = {
        "objective": "multiclass",
        "num_class": len(train.classes),
        "num_threads": threads,
        "verbose": -1,
    }
    if len(train) >= LARGE:
        trees, tuned = 300, {"learning_rate": 0.04, "num_leaves": 24, "feature_fraction": 0.5}
    else:
        trees, tuned = 450, {"learning_rate": 0.02, "num_leaves": 12, "feature_fraction": 0.4}
        tuned |= {"bagging_fraction": 0.8, "bagging_freq": 1}
    rows = library.Dataset(known, train.labels, free_raw_data=False)
    if len(train) < SMALL:
        stop = library.early_stopping(50, verbose=False)
        trees = len(library.cv(settings | tuned, rows, 1000, callbacks=[stop])["valid multi_logloss-mean"])
    return library.train(settings | tuned, rows, trees).predict(unknown, num_threads=threads)


def xgboost(train, frame, threads):
    """Shallow trees at a low rate. Below the large size, cross-validation picks how many."""
    import xgboost as library

    known, unknown = _tables(train, frame)
    settings = {"objective": "multi:softprob", "num_class": len(train.classes), "nthread": threads}
    settings |= {"subsample": 0.8, "colsample_bytree": 0.4, "max_cat_threshold": 8}
    rows = library.DMatrix(known, train.labels, enable_categorical=True)
    if len(train) >= LARGE:
        trees, tuned = 300, {"eta": 0.08, "max_depth": 5, "min_child_weight": 20}
    else:
        tuned = {"eta": 0.05, "max_depth": 4, "min_child_weight": 2}
        trees = len(
            library.cv(settings | tuned, rows, 1000, nfold=5, stratified=True, early_stopping_rounds=30)
        )
    model = library.train(settings | tuned, rows, trees)
    return model.predict(library.DMatrix(unknown, enable_categorical=True))


def catboost(train, frame, threads):
    """Shallow trees on one-hot categories. Below the large size, cross-validation picks how many."""
    import catboost as library

    known, unknown = _pools(train, frame)
    settings = {"loss_function": "MultiClass", "one_hot_max_size": 255, "border_count": 63, "rsm": 0.4}
    settings |= {"thread_count": threads, "logging_level": "Silent", "allow_writing_files": False}
    if len(train) >= LARGE:
        trees, tuned = 500, {"learning_rate": 0.15, "depth": 6}
    else:
        tuned = {"learning_rate": 0.06, "depth": 4}
        curve = library.cv(known, settings | tuned, iterations=1500, fold_count=5, early_stopping_rounds=50)
        trees = int(curve["test-MultiClass-mean"].argmin()) + 1
    return library.CatBoostClassifier(iterations=trees, **settings, **tuned).fit(known).predict_proba(unknown)


def catboost_default(train, frame, threads):
    """The yardstick of training time."""
    from catboost import CatBoostClassifier

    known, unknown = _pools(train, frame)
    model = CatBoostClassifier(thread_count=threads, verbose=0, allow_writing_files=False)
    return model.fit(known).predict_proba(unknown)


def ebm(train, frame, threads):
    """An explainable boosting machine with the library's defaults, but four outer bags."""
    from interpret.glassbox import ExplainableBoostingClassifier

    known, unknown = _tables(train, frame)
    model = ExplainableBoostingClassifier(outer_bags=4, n_jobs=threads)
    # Its warnings are about its plots.
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        return model.fit(known, train.labels).predict_proba(unknown)


def tabm(train, frame, threads):
    """TabM sized for a CPU (16 heads, 2 blocks of 128) on piecewise-linear inputs, stopped early."""
    import torch
    from tabm import TabM

    torch.manual_seed(0)
    torch.set_num_threads(threads)
    encoder = Encoder.fit(train, bins=8)
    inputs, unknown = (
        torch.tensor(encoder.encode(conform(table, train.features)).T.copy())
        for table in (train.frame, frame)
    )
    labels = torch.tensor(train.labels, dtype=torch.long)
    held_out = torch.tensor(folds_of(train.students, 8) == 0)
    model = TabM.make(n_num_features=encoder.width, d_out=len(train.classes), k=16, n_blocks=2, d_block=128)
    optimiser = torch.optim.AdamW(model.parameters(), lr=2e-3, weight_decay=3e-4)

    @torch.no_grad()
    def predict(rows):
        return torch.cat([model.eval()(batch).softmax(-1).mean(1) for batch in rows.split(4096)])

    rows, least_loss, best_epoch, best = (~held_out).nonzero()[:, 0], np.inf, 0, None
    for epoch in range(200):
        for batch in rows[torch.randperm(len(rows))].split(64 if len(train) < SMALL else 256):
            logits = model.train()(inputs[batch]).transpose(1, 2)
            optimiser.zero_grad()
            torch.nn.functional.cross_entropy(logits, labels[batch, None].expand(-1, model.k)).backward()
            optimiser.step()
        loss = torch.nn.functional.nll_loss(predict(inputs[held_out]).log(), labels[held_out])
        if loss < least_loss:
            least_loss, best_epoch, best = loss, epoch, deepcopy(model.state_dict())
        if epoch - best_epoch >= (3 if len(train) >= LARGE else 10):
            break
    model.load_state_dict(best)
    return predict(unknown).numpy()


def _tables(train, frame):
    """Both frames with the same categories, and with column names that every library accepts."""
    both = stack_frames(train.frame, frame)
    both.columns = [f"column_{position}" for position in range(both.shape[1])]
    return both[: len(train)], both[len(train) :]


def _pools(train, frame):
    from catboost import Pool

    tables = _tables(train, frame)
    categories = list(tables[0].select_dtypes("category"))
    known, unknown = (
        table.assign(**{name: table[name].cat.codes for name in categories}) for table in tables
    )
    return Pool(known, train.labels, cat_features=categories), Pool(unknown, cat_features=categories)


MODELS = {
    model.__name__: model for model in (branchnet, lightgbm, xgboost, catboost, catboost_default, ebm, tabm)
}
