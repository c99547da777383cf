"""Related articles: the share of an article's top 10 that it links to, in the 2006 dump."""

import html
import re
from functools import cache

import bm25s
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import Stemmer

import textsim
from tests.bench import inputs
from tests.bench.measuring import report
from tests.corpora import real_data
from textsim.settings import Settings
from textsim.sources.corpus import Corpus
from textsim.sources.source import read_splits
from textsim.storage import locate

TOP = 10
SETTINGS = [
    {},
    {"weighting": "tfidf", "stem": True},
    {"weighting": "tfidf", "stem": True, "tf": "sqrt"},
    {"weighting": "bm25", "stem": True},
    {"preset": "related", "tf": "sqrt"},
    {"preset": "related"},
    {"preset": "related", "ngrams": "1-2", "min_df": 2},
]


def _title(link):
    title = " ".join(link.replace("_", " ").split())
    return title[:1].upper() + title[1:]


def _linked_articles():
    """Our text of each article, and the ids that its markup links to, through redirects."""
    ids, links, redirects = {}, {}, {}
    for page in map(html.unescape, map(bytes.decode, inputs.dump_pages(inputs.OLD_DUMP))):
        title, own = re.search(r"<title>(.*?)</title>\s*<id>(\d+)", page).groups()
        ids[title], links[int(own)] = int(own), re.findall(r"\[\[([^]|#[]+)", page)
        if links[int(own)] and re.search(r"<text[^>]*>\s*#redirect", page, re.IGNORECASE):
            redirects[title] = _title(links[int(own)][0])
    corpus = Corpus.of([str(real_data(inputs.OLD_DUMP))], Settings(), locate)
    batches = read_splits([split for split, _ in corpus.sized_splits(1)])
    table = pa.concat_tables(
        pa.table({"id": b.ids, "text": b.texts}) for b in batches if len(b.ids)
    )
    targets = (
        {ids.get(redirects.get(title, title)) for title in map(_title, links[own])} - {None}
        for own in table["id"].to_pylist()
    )
    return table.append_column("links", pa.array(map(sorted, targets)))


@cache
def linked_articles():
    return pq.read_table(inputs.saved("linked", _linked_articles))


def linked_shares(firsts, seconds):
    """Articles with an even id are for choosing settings, and the others for reporting."""
    table = linked_articles()
    ids = table["id"].to_numpy()
    links = dict(zip(ids.tolist(), map(set, table["links"].to_pylist()), strict=True))
    found, halves = list(zip(firsts, seconds, strict=True)), np.asarray(firsts) % 2
    kinds = {
        "links_to": [b in links[a] for a, b in found],
        "either_way": [b in links[a] or a in links[b] for a, b in found],
    }
    return {
        f"{kind} ({half})": share
        for kind, hits in kinds.items()
        for half, share in zip(
            ("even", "odd"), np.bincount(halves, hits) / np.bincount(ids % 2) / TOP, strict=True
        )
    }


def _bm25s_neighbours(table):
    """Each article is a query."""
    ids, stemmer = table["id"].to_numpy(), Stemmer.Stemmer("english")
    words = bm25s.tokenize(table["text"].to_pylist(), stemmer=stemmer, show_progress=False)
    (index := bm25s.BM25(backend="numba")).index(words, show_progress=False)
    found = ids[index.retrieve(words, k=TOP + 1, show_progress=False).documents]
    return np.repeat(ids, TOP), np.concatenate(
        [row[row != own][:TOP] for own, row in zip(ids, found, strict=True)]
    )


def bench_links():
    """related articles: the share of the top 10 that an article links to, beside bm25s"""
    table = linked_articles()
    for options in SETTINGS:
        found = textsim.similar_pairs(table.select(["id", "text"]), top_k=TOP, **options)
        report(str(options), **linked_shares(found["id_a"], found["id_b"]))
    report("bm25s", **linked_shares(*_bm25s_neighbours(table)))
