"""Shallow trees on X's own columns, whose branches can be read."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, Literal, Self

import attrs
import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.tree import DecisionTreeRegressor

from weightkit.core import Features, Floats, Indices, Mask
from weightkit.labels.trusted import MIN_TRUSTED
from weightkit.tables.encoding.frames import infer_column
from weightkit.tables.values.columns import distinct_cells, sentences, split_columns

_MAX_CATEGORIES = 30
_MAX_TERMS = 200  # Words of a text, or columns of a sparse matrix.
_MAX_TREE_ROWS = 20_000
_MIN_ROWS = 20
_CUTS_OF_ORDER = 50  # Neighbouring cuts differ little, so they count as about 25, each with two sides.
_MIN_SHARE = 0.02
_LEAST_GAIN = 0.015  # Two regions must differ by a quarter: in their share wrong, or of the mean misfit.


@attrs.frozen(eq=False)
class _Question:
    """Something to split on: a column's rank among its `values` (-1 if missing), or a yes or no."""

    column: str
    kind: Literal["order", "is", "has"]
    codes: Any
    values: Any

    def describe(self, above: float, at_most: float) -> str:
        """Put ``above < codes <= at_most`` into words."""
        if self.kind != "order":
            denial = {"is": "is not", "has": "lacks"}[self.kind]
            return f"{self.column} {self.kind if above > 0 else denial} {self.values}"
        if at_most < 0 or (-1 < above < 0 and at_most == np.inf):
            return f"{self.column} is {'missing' if at_most < 0 else 'not missing'}"
        if at_most == np.inf:
            return f"{self.column} > {self._value(above)}"
        upper = f"{self.column} <= {self._value(at_most)}"
        if above >= 0:
            return f"{self._value(above)} < {upper}"
        return f"({upper} or missing)" if above < -1 and self.codes.min() < 0 else upper

    def _value(self, code: float) -> str:
        """Write the cut after the value of this rank, in as few digits as tell it from the next."""
        value, following = self.values[int(code)], self.values[int(code) + 1]
        if isinstance(value, pd.Timestamp):
            return str(value.tz_localize(None)).removesuffix(" 00:00:00")
        roundings = (
            float(f"{number:.{digits}g}") for digits in range(1, 16) for number in (value, following)
        )
        return f"{next((cut for cut in roundings if value <= cut < following), value):.15g}"


@attrs.frozen(eq=False)
class Branch:
    """The rows that meet some conditions."""

    description: str
    depth: int
    rows: Mask
    is_leaf: bool


@attrs.frozen(eq=False)
class Conditions:
    """The questions that can be asked of each row."""

    questions: Sequence[_Question]

    @classmethod
    def of(cls, X: Features) -> Self:
        """Ask about every column of a frame or an array, and the fullest of a sparse matrix."""
        if sparse.issparse(X):
            X = sparse.csc_matrix(X)
            fullest = np.argsort(-X.getnnz(axis=0), kind="stable")[:_MAX_TERMS]
            columns = [pd.Series(X[:, i].toarray().ravel(), name=i) for i in fullest]
        else:
            columns = split_columns(X)
        names = [str(each.name) if hasattr(X, "columns") else f"x{each.name}" for each in columns]
        return cls([question for pair in zip(names, columns, strict=True) for question in _questions(*pair)])

    def n_choices(self) -> int:
        """Return roughly how many distinct conditions a tree could choose among at one split."""
        return sum(_CUTS_OF_ORDER if each.kind == "order" else 2 for each in self.questions)

    def take(self, rows: Indices) -> "Conditions":
        """Return the questions as asked of the given rows, which are in ascending order."""
        if not self.questions or len(rows) == len(self.questions[0].codes):
            return self
        return Conditions([attrs.evolve(each, codes=each.codes[rows]) for each in self.questions])

    def regions(self, misfit: Floats, weights: Floats, is_trusted: Mask) -> list[Mask]:
        """Return up to four regions of like misfit, each with enough trusted rows to judge the others."""

        def is_enough(rows: Mask) -> bool:
            return bool((rows & is_trusted).sum() >= MIN_TRUSTED)

        branches = self.branches(
            misfit,
            np.flatnonzero(weights),
            depth=2,
            least_gain=_LEAST_GAIN,
            weights=weights,
            is_enough=is_enough,
        )
        return [branch.rows for branch in branches if branch.is_leaf]

    def branches(
        self,
        values: Floats,
        rows: Indices,
        *,
        depth: int,
        least_gain: float,
        weights: Floats | None = None,
        is_enough: Callable[[Mask], Any] = np.any,
    ) -> Iterator[Branch]:
        """Yield the nodes of a tree that is fitted to the `values` of `rows`, the root first.

        A split must lower the values' variance by `least_gain`, and leave on each side what `is_enough`.
        """
        if not self.questions:
            yield Branch("", 0, np.ones(len(values), dtype=bool), is_leaf=True)
            return
        rows = np.random.default_rng(0).permutation(rows)[:_MAX_TREE_ROWS]
        tree = DecisionTreeRegressor(
            max_depth=depth,
            min_samples_leaf=max(_MIN_ROWS, int(_MIN_SHARE * len(rows))),
            min_impurity_decrease=least_gain,
            random_state=0,
        )
        codes = np.column_stack([question.codes[rows] for question in self.questions])
        tree.fit(codes, values[rows], None if weights is None else weights[rows])
        nodes, depths = tree.tree_, tree.tree_.compute_node_depths()

        def descend(node: int, bounds: dict[int, tuple[float, float]], inside: Mask) -> Iterator[Branch]:
            words = " and ".join(self.questions[index].describe(*limits) for index, limits in bounds.items())
            index, cut = nodes.feature[node], nodes.threshold[node]
            left = inside & (index >= 0 and self.questions[index].codes <= cut)
            is_split = is_enough(left) and is_enough(inside & ~left)
            yield Branch(words, int(depths[node]) - 1, inside, is_leaf=not is_split)
            if is_split:
                above, at_most = bounds.get(index, (-np.inf, np.inf))
                yield from descend(nodes.children_left[node], bounds | {index: (above, cut)}, left)
                yield from descend(
                    nodes.children_right[node], bounds | {index: (cut, at_most)}, inside & ~left
                )

        yield from descend(0, {}, np.ones(len(values), dtype=bool))


def _questions(name: str, column: pd.Series) -> Iterator[_Question]:
    read, cells = infer_column(column)
    held = "category" if column.dtype.kind == "b" else read.type
    if held in ("number", "date"):
        codes, values = pd.factorize(cells, sort=True)
        yield _Question(name, "order", codes.astype(np.int32), values)
    elif held == "category":
        codes, names = distinct_cells(column.astype(object) if column.dtype.kind == "b" else cells)
        labels = [*map(repr, names), "missing"]
        for code in pd.Series(codes).value_counts().index[:_MAX_CATEGORIES]:
            yield _Question(name, "is", codes == code, labels[code])
    elif held == "text":
        words = CountVectorizer(binary=True, max_features=_MAX_TERMS, token_pattern=r"\w+|[^\w\s]")
        has_word = words.fit_transform(sentences(column))
        for word, codes in zip(words.get_feature_names_out(), has_word.astype(bool).T.toarray(), strict=True):
            yield _Question(name, "has", codes, repr(word))
