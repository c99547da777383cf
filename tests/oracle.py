"""Answers computed without textsim's code: scikit-learn, SciPy and a dense product."""

import re
import unicodedata
from pathlib import Path

import numpy as np
from scipy.spatial.distance import cdist
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer
from sklearn.preprocessing import normalize

_LIST = Path(__file__).parent.parent / "textsim" / "text" / "stop_words" / "en.txt"
ENGLISH = frozenset(_LIST.read_text().split())
_RUN = r"[^\W_]++"
_WORD = rf"{_RUN}(?:(?:'|(?<=[0-9])[.,](?=[0-9])){_RUN})*+"
_NAME = rf"{_WORD}(?:[-._+%]{_RUN})*"
_PATH = r"""[!#-;=?-Z_`a-z~\w]*[^\W_]"""
_DOMAIN = r"(?:com|org|net|edu|gov)"
_HOST = (
    rf"(?:(?=www\.){_NAME}|{_NAME}\.(?:{_DOMAIN}|(?:{_DOMAIN}|co|ac)\.[a-z]{{2}}|[a-z]{{2}}(?=/)))"
    r"(?![-._+%]?[^\W_])"
)
WORD = (
    rf"(?:{_WORD}://{_PATH}|{_NAME}@{_NAME}\.(?![0-9]){_NAME}|{_HOST}(?:(?:/|:(?=[0-9])){_PATH})?)"
    rf"(?:'s\b)?|{_WORD}"
)


def plain_terms(text):
    """The rules for Latin text without HTML, marks or phonetics."""
    text = re.sub(r"\[[0-9]+\]|[™⁰¹²³⁴-⁹]", " ", text or "")
    text = re.sub("[¼-¾]", r" \g<0> ", re.sub("[’‘´`ʼʻ′]", "'", text))
    text = unicodedata.normalize("NFKC", text).replace("İ", "i").casefold()
    words = (word.removesuffix("'s") for word in re.findall(WORD, text))
    return [word for word in words if word not in ENGLISH]


def count_matrix(term_lists, min_df=1, max_df=1.0):
    try:
        vectoriser = CountVectorizer(analyzer=list, min_df=min_df, max_df=max_df, dtype=float)
        return vectoriser.fit_transform(term_lists)
    except ValueError:  # No term is left.
        return (
            CountVectorizer(analyzer=list, dtype=float).fit(["a"]).transform([[]] * len(term_lists))
        )


def score_matrix(term_lists, measure="cosine", weighting="tf", tf="raw", min_df=1, max_df=1.0, **_):
    """Rounded scores, higher being closer, and -inf where no term is shared."""
    counts = count_matrix(term_lists, min_df, max_df)
    present = counts.sign()
    shared = (present @ present.T).toarray()
    if tf == "binary":
        counts = present
    elif tf == "power":
        counts = counts.power(2 / 3)
    elif tf == "sqrt":
        counts = counts.sqrt()
    elif tf == "log":
        counts.data = 1 + np.log(counts.data)
    if weighting == "tfidf":
        counts = TfidfTransformer(norm=None).fit_transform(counts)
    elif weighting == "plain-idf":
        idf = np.log((len(term_lists) + 1) / (present.sum(axis=0).A1 + 0.5))
        counts = counts.multiply(idf)
    elif weighting == "bm25":
        lengths, frequencies = np.array(list(map(len, term_lists))), present.sum(axis=0).A1
        idf = np.log(1 + (len(lengths) - frequencies + 0.5) / (frequencies + 0.5))
        damping = 1.2 * (0.25 + 0.75 * lengths / max(lengths.mean(), 1e-9))
        counts = counts.tocoo()
        counts.data = idf[counts.col] * counts.data / (counts.data + damping[counts.row])
    vectors = normalize(counts.tocsr(), "l1" if measure == "manhattan" else "l2")
    if measure == "cosine":
        scores = (vectors @ vectors.T).toarray()
    elif measure == "containment":
        scores = shared / np.maximum(shared.diagonal(), 1)[:, None]
    elif measure == "jaccard":
        sizes = present.sum(axis=1).A
        scores = shared / np.maximum(sizes + sizes.T - shared, 1)
    else:
        metric = "cityblock" if measure == "manhattan" else "euclidean"
        scores = -cdist(vectors.toarray(), vectors.toarray(), metric)
    return np.where(shared > 0, scores.round(12), -np.inf)


def expected_pairs(documents, against=None, **options):
    """The rows of pairs/, sorted. Documents are dicts from id to a text or a list of terms."""
    first, second = sorted(documents), sorted(against or documents)
    texts = [documents[i] for i in first] + [against[i] for i in (second if against else ())]
    scores = score_matrix([t if isinstance(t, list) else plain_terms(t) for t in texts], **options)
    if against:
        scores = scores[: len(first), len(first) :]
    else:
        np.fill_diagonal(scores, -np.inf)
    scores[scores < options.get("min_similarity", -options.get("max_distance", 9))] = -np.inf
    if not (top_k := options.get("top_k")):
        rows, columns = np.nonzero(np.isfinite(scores))
        return [
            (first[a], second[b], abs(scores[a, b]))
            for a, b in zip(rows.tolist(), columns.tolist(), strict=True)
            if against or a < b or options.get("measure") == "containment"
        ]
    best = np.argsort(-scores, axis=1, kind="stable")[:, :top_k]
    return sorted(
        (first[a], second[b], abs(scores[a, b]), rank)
        for a in range(len(first))
        for rank, b in enumerate(best[a], 1)
        if np.isfinite(scores[a, b])
    )


def assert_same_pairs(found, expected):
    """Ids and ranks exactly; a score may fall on the other side of its last decimal."""
    found = sorted(map(tuple, found))
    assert [row[:2] + row[3:] for row in found] == [row[:2] + row[3:] for row in expected]
    np.testing.assert_allclose(
        [r[2] for r in found], [r[2] for r in expected], rtol=0, atol=1.1e-12
    )


def sql_join(vectors):
    """The plain join on shared terms, over a DataFrame of id, term and weight."""
    return vectors.sparkSession.sql(
        "select a.id id_a, b.id id_b, round(sum(a.weight * b.weight), 12) similarity "
        "from {v} a join {v} b on a.term = b.term and a.id < b.id group by a.id, b.id",
        v=vectors,
    )
