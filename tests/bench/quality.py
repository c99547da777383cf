"""Whether the scores mean something: people's ratings, and names of the same company."""

import numpy as np

import textsim
from tests.bench import inputs
from tests.bench.measuring import report
from tests.corpora import lee_correlation

SETTINGS = [
    {},
    {"stop_words": "none"},
    {"stem": True},
    {"tf": "log"},
    {"weighting": "tfidf"},
    {"weighting": "tfidf", "stem": True},
    {"weighting": "tfidf", "stem": True, "tf": "log"},
    {"weighting": "tfidf", "stem": True, "ngrams": "1-2"},
    {"weighting": "plain-idf", "stem": True, "tf": "power"},
    {"weighting": "bm25", "stem": True},
    {"weighting": "tfidf", "analyzer": "char"},
    {"measure": "jaccard"},
    {"measure": "euclidean"},
    {"measure": "manhattan"},
]


def bench_quality():
    """agreement with people's ratings, and recall of company names"""
    for options in SETTINGS:
        report(f"Lee {options}", r=lee_correlation(**options))
    table = inputs.names("companies")
    labels = np.array(table["label"].to_pylist())
    _, inverse, sizes = np.unique(labels, return_inverse=True, return_counts=True)
    for analyzer, weighting in ("word", "tfidf"), ("char", "tf"), ("char", "tfidf"):
        pairs = textsim.similar_pairs(
            table["text"], top_k=10, analyzer=analyzer, weighting=weighting
        )
        first, second, ranks = (pairs[name].to_numpy() for name in ("id_a", "id_b", "rank"))
        is_same = labels[first] == labels[second]
        report(
            f"companies {analyzer} {weighting}",
            first_is_same=(is_same & (ranks == 1)).sum() / (sizes[inverse] > 1).sum(),
            recall_at_10=is_same.sum() / (sizes * (sizes - 1)).sum(),
        )
