"""Text as the shares of a few topics, found by latent Dirichlet allocation."""

from dataclasses import asdict, dataclass
from typing import Self

import numpy as np
import pandas as pd
from scipy.special import digamma
from sklearn.decomposition import LatentDirichletAllocation
from sklearn.feature_extraction.text import CountVectorizer

from training.data import Dataset, Feature
from training.family import Stored

# The vocabulary is stored with the model, so it must hold no word that points at a student, such as a name.
FEWEST_STUDENTS_PER_WORD = 20
# In place of a stop list, which suits one language and drops words that matter here, such as "alone".
LARGEST_SHARE_OF_STUDENTS = 0.8
MOST_WORDS = 2000
MOST_STUDENTS = 20_000
MOST_FITTED_TEXTS = 3000
INFERENCE_ROUNDS = 40
TEXTS_PER_INFERENCE = 2048
# Letters only: no phone number or id is a word.
WORD = r"(?u)\b[^\W\d_]{2,30}\b"


@dataclass(frozen=True)
class TopicModel:
    """The topics of one text column."""

    words: list[str]
    # exp E[log P(word | topic)], shaped (words, topics).
    weights: np.ndarray

    @classmethod
    def fit(cls, texts: pd.Series, students: np.ndarray, count: int, seed: int) -> Self:
        """Find `count` topics in the texts. `students` holds the writer of each."""
        written = pd.DataFrame({"student": students, "text": texts}).dropna().drop_duplicates()
        words = _common_words(written, seed)
        if not words:
            return cls([], np.zeros((0, count)))
        fitted = written["text"].sample(min(len(written), MOST_FITTED_TEXTS), random_state=seed)
        allocation = LatentDirichletAllocation(count, max_doc_update_iter=INFERENCE_ROUNDS, random_state=seed)
        allocation.fit(CountVectorizer(token_pattern=WORD, vocabulary=words).transform(fitted))
        return cls(words, allocation.exp_dirichlet_component_.T)

    def shares(self, texts: pd.Series) -> np.ndarray:
        """Each text's share of each topic. A missing text has missing shares."""
        codes, distinct = pd.factorize(texts)
        # The code of a missing text is -1, which picks the extra row.
        shares = np.full((len(distinct) + 1, self.weights.shape[1]), np.nan)
        for start in range(0, len(distinct) if self.words else 0, TEXTS_PER_INFERENCE):
            batch = distinct[start : start + TEXTS_PER_INFERENCE]
            shares[start : start + len(batch)] = self._infer(batch)
        return shares[codes]

    def _infer(self, texts: pd.Index) -> np.ndarray:
        """The variational update of LDA, on many texts at once and from the stored weights alone."""
        counts = CountVectorizer(token_pattern=WORD, vocabulary=self.words).transform(texts).tocoo()
        scaled = counts.astype(np.float64)
        topics = self.weights.shape[1]
        strength = np.ones((len(texts), topics))
        word_weights = self.weights[counts.col]
        for _ in range(INFERENCE_ROUNDS):
            mix = np.exp(digamma(strength) - digamma(strength.sum(axis=1, keepdims=True)))
            scaled.data = counts.data / (np.einsum("ij,ij->i", mix[counts.row], word_weights) + 1e-100)
            strength = 1 / topics + mix * (scaled @ self.weights)
        return strength / strength.sum(axis=1, keepdims=True)


def _common_words(written: pd.DataFrame, seed: int) -> list[str]:
    """The words that the most students use. A word counts once per student, however many terms repeat it."""
    by_student = written.groupby("student")["text"].agg(" ".join)
    by_student = by_student.sample(min(len(by_student), MOST_STUDENTS), random_state=seed)
    split = CountVectorizer(token_pattern=WORD).build_analyzer()
    users = pd.Series([word for text in by_student for word in set(split(text))], dtype="str").value_counts()
    common = users[users.between(FEWEST_STUDENTS_PER_WORD, LARGEST_SHARE_OF_STUDENTS * len(by_student))]
    return sorted(common.sort_index().nlargest(MOST_WORDS).index)


@dataclass(frozen=True)
class Topics:
    """Replaces each text feature with number features of the same branch and source."""

    given: tuple[Feature, ...]
    models: dict[str, TopicModel]

    @classmethod
    def fit(cls, dataset: Dataset, count: int, seed: int) -> Self:
        """Learn from the texts alone. No label is read."""
        models = {
            feature.name: TopicModel.fit(dataset.frame[feature.name], dataset.students, count, seed % 2**32)
            for feature in dataset.features
            if feature.kind == "text"
        }
        return cls(tuple(dataset.features), models)

    @property
    def features(self) -> tuple[Feature, ...]:
        """The features after `transform`."""
        found: list[Feature] = []
        for feature in self.given:
            if feature.kind == "text":
                found += [
                    Feature(name, "number", feature.branch, feature.source)
                    for name in self._names(feature.name)
                ]
            else:
                found.append(feature)
        return tuple(found)

    def _names(self, text: str) -> list[str]:
        return [f"{text} (topic {topic + 1})" for topic in range(self.models[text].weights.shape[1])]

    def transform(self, frame: pd.DataFrame) -> pd.DataFrame:
        """The frame with each text column replaced by its topics' shares."""
        shares = [
            pd.DataFrame(model.shares(frame[name]), frame.index, self._names(name))
            for name, model in self.models.items()
        ]
        return pd.concat([frame.drop(columns=list(self.models)), *shares], axis=1)

    def save(self) -> Stored:
        """Everything that `load` needs."""
        arrays = {str(position): model.weights for position, model in enumerate(self.models.values())}
        words = [[name, model.words] for name, model in self.models.items()]
        return Stored(arrays, {"given": [asdict(feature) for feature in self.given], "words": words})

    @classmethod
    def load(cls, stored: Stored) -> Self:
        """The topics that `save` stored."""
        models = {
            name: TopicModel(words, stored.arrays[str(position)])
            for position, (name, words) in enumerate(stored.settings["words"])
        }
        return cls(tuple(Feature(**feature) for feature in stored.settings["given"]), models)
