import os
import subprocess
import sys
import tempfile
from pathlib import Path
from unittest import mock

import bm25s
import numba
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.sparse import csr_array
from sklearn.preprocessing import normalize

from tests.corpora import ROOT, rows_in, write_parquet, zipf_texts
from tests.engines import runner
from tests.oracle import assert_same_pairs, expected_pairs, plain_terms
from textsim import plan
from textsim.arrays import read_only, to_arrow
from textsim.engines import embedded
from textsim.kernel import blocks, meeting, screen, short_rows, tiles
from textsim.kernel.neighbours import Floors
from textsim.kernel.scores import Vectors
from textsim.measures import COSINE, MANHATTAN
from textsim.model.chunks import ChunkNote
from textsim.settings import Settings

SCORINGS = [
    {},
    {"weighting": "tfidf"},
    {"weighting": "bm25"},
    {"weighting": "plain-idf", "tf": "power"},
    {"tf": "log", "weighting": "tfidf", "min_df": 2, "max_df": 0.8},
    {"tf": "binary"},
    {"measure": "jaccard"},
    {"measure": "euclidean"},
    {"measure": "manhattan"},
    {"measure": "containment"},
    {"tf": "sqrt"},
]


@numba.njit
def fill_bounds(vectors, row, prefix, length, tile, work):
    """Returns the excess, and the bounds before every line is completed."""
    marked, excess, put_off = screen.fill_bounds(vectors, row, prefix, length, tile, work, 1)
    first = work.bounds.copy()
    if put_off:
        screen.complete_lines(tile, work, marked, put_off, vectors.measure == MANHATTAN)
    return excess, first


@numba.njit
def take_in_all(vectors, tile, prefixes):
    for _ in tile.rows:
        tiles.take_in_row(vectors, tile, prefixes)


def threshold(scoring, similarity):
    is_distance = scoring.get("measure") in ("euclidean", "manhattan")
    return (
        {"max_distance": 1.4 * (1 - similarity)} if is_distance else {"min_similarity": similarity}
    )


def join(documents, block_count=1, by_tails=False, **options):
    """By tiles, or by tails wherever they can serve."""
    options |= {"block_size": -(-len(documents) // block_count), "language": "en"}
    limits = dict.fromkeys(["MOST_STEPS", "MOST_MEAN_TERMS", "MOST_NEIGHBOURS"], 1e9 * by_tails - 1)
    limits["LEAST_OVERLAP"] = 0.1
    with tempfile.TemporaryDirectory() as folder, mock.patch.multiple(short_rows, **limits):
        corpus = write_parquet(Path(folder, "a.parquet"), documents)
        return rows_in(runner()("pairs", corpus, Path(folder, "out"), **options) / "pairs")


@settings(max_examples=250)
@given(
    texts=st.lists(
        st.lists(st.sampled_from("bcdefgh"), max_size=7).map(" ".join), min_size=3, max_size=40
    ),
    scoring=st.sampled_from(SCORINGS),
    top_k=st.none() | st.integers(1, 6),
    similarity=st.sampled_from([None, 0.25, 0.5, 1.0]),
    block_count=st.integers(1, 3),
    tile_rows=st.sampled_from([2, 7, 100]),
    by_tails=st.booleans(),
    as_id=st.sampled_from([lambda n: 50 - 7 * n, lambda n: "éZa"[n % 3] + str(n)]),
)
def test_small_corpora_equal_brute_force(
    texts, scoring, top_k, similarity, block_count, tile_rows, by_tails, as_id
):
    documents = {as_id(n): text for n, text in enumerate(texts)}
    options = scoring | {"top_k": top_k} | (threshold(scoring, similarity) if similarity else {})
    with mock.patch.object(tiles, "TILE_ROWS", tile_rows):
        assert_same_pairs(
            join(documents, block_count, by_tails, **options), expected_pairs(documents, **options)
        )


@pytest.mark.parametrize("scoring", SCORINGS, ids=str)
@pytest.mark.parametrize(("top_k", "similarity"), [(5, None), (None, 0.7), (40, 0.4)])
def test_screening_loses_no_pair(scoring, top_k, similarity, monkeypatch):
    monkeypatch.setattr(tiles, "TILE_ROWS", 300)
    monkeypatch.setattr(meeting, "PAIRS_PER_BATCH", 500)
    documents = zipf_texts(1100, vocabulary=600, longest=60)
    options = scoring | {"top_k": top_k} | (threshold(scoring, similarity) if similarity else {})
    assert_same_pairs(join(documents, 2, **options), expected_pairs(documents, **options))


@pytest.mark.parametrize("scoring", SCORINGS, ids=str)
@pytest.mark.parametrize("block_count", [1, 3])
def test_high_floors_lose_no_neighbour(scoring, block_count, monkeypatch):
    """Topics raise the floors until common terms are put off. Some documents have no topic."""
    monkeypatch.setattr(tiles, "TILE_ROWS", 250)
    random = np.random.default_rng(2)
    documents = {
        n: " ".join([text] + [f"t{n % 40}x{w}" for w in random.integers(0, 8, 40 * (n % 50 > 0))])
        for n, text in zipf_texts(900, vocabulary=200, longest=50).items()
    }
    documents |= {-n: documents[min(documents)] for n in range(1, 30)}
    documents[10**6] = " ".join([*documents.values(), *(f"h{n}" for n in range(5000))])
    documents[10**7] = documents[10**6][100:]
    options = scoring | {"top_k": 4}
    assert_same_pairs(join(documents, block_count, **options), expected_pairs(documents, **options))


@pytest.mark.parametrize("scoring", SCORINGS, ids=str)
@pytest.mark.parametrize("block_count", [1, 2])
def test_near_copies_are_found_through_their_rare_terms(scoring, block_count):
    texts = [f"{'alike ' * (n % 2)}same words u{n} u{n * 7 % 400} v{n // 3}" for n in range(400)]
    documents = dict(enumerate(texts)) | {400 + n: f"same u{5 * n} more" for n in range(50)}
    options = scoring | {"top_k": 6}
    assert_same_pairs(join(documents, block_count, **options), expected_pairs(documents, **options))


@pytest.mark.parametrize("scoring", [s for s in SCORINGS if len(s) < 3], ids=str)
@pytest.mark.parametrize(("top_k", "similarity"), [(1, None), (12, None), (None, 0.75)])
def test_tails_lose_no_pair(scoring, top_k, similarity, monkeypatch):
    """More terms than slots, lists of several sheets, long runs of twins, and ids in no order."""
    monkeypatch.setattr(meeting, "PAIRS_PER_BATCH", 500)
    monkeypatch.setattr(tiles, "TILE_ROWS", 1)
    texts = list(zipf_texts(500, vocabulary=1500, longest=25).values())
    texts += [f"county u{n % 150} {'north ' * (n % 3)}{'lake' * (n % 5 == 0)}" for n in range(700)]
    texts += [texts[3]] * 30 + [" ".join(texts[start : start + 15]) for start in range(20)]
    documents = {n * 7919 % len(texts): text for n, text in enumerate(texts)}
    options = scoring | {"top_k": top_k} | (threshold(scoring, similarity) if similarity else {})
    found = join(documents, 1 + (top_k == 12), by_tails=True, **options)
    assert_same_pairs(found, expected_pairs(documents, **options))


@pytest.mark.parametrize("by_tails", [False, True])
@pytest.mark.parametrize("block_count", [1, 2])
def test_threads_share_a_lone_task(by_tails, block_count, monkeypatch):
    monkeypatch.setattr(embedded, "local_cores", lambda: 3)
    monkeypatch.setattr(blocks, "LEAST_THREAD_ENTRIES", 1)
    monkeypatch.setattr("textsim.stages.count.CHUNK_BYTES", 2_000)
    documents = zipf_texts(300) | {-n: f"same words u{n} u{n + 1}" for n in range(1, 200)}
    found = join(documents, block_count, by_tails, top_k=5, weighting="tfidf")
    assert_same_pairs(found, expected_pairs(documents, top_k=5, weighting="tfidf"))


def test_terms_that_share_a_slot_do_not_overflow_the_bounds():
    """Row 0 has MOST_TERMS terms in one slot, and each other row has one of them alone."""
    count, size = short_rows.MOST_TERMS, short_rows.MOST_TERMS * short_rows.SLOTS
    terms = read_only(np.tile(np.arange(0, size, short_rows.SLOTS, np.uint32), 2))
    starts = read_only(np.r_[0, np.arange(count, 2 * count + 1)])
    weights = np.repeat([count**-0.5, 1], count)
    vectors = Vectors(starts, terms, weights, np.zeros(count + 1, np.int64), size, COSINE)
    floors = Floors.at(0.06, count + 1)
    members = meeting.Members(to_arrow(np.arange(count + 1)), floors)
    met = meeting.Meeting([members], vectors, np.ones(1), 0.0, 3, True)
    assert met.is_short
    assert not list(met.meet_all(met.sides))
    assert sorted(met.search.heaps.ranks[0]) == [1, 2, 3]
    assert met.search.heaps.floor_scores[0] == 0.0625


@pytest.mark.parametrize("terms", [900, 3400, 9000])
@pytest.mark.parametrize("measure", ["cosine", "manhattan", "containment"])
def test_long_near_copies_do_not_overflow_the_bounds(terms, measure):
    random = np.random.default_rng(1)
    documents = {
        n: " ".join(f"w{w}" for w in range(terms) if random.random() < 0.999) for n in range(60)
    }
    documents |= {100 + w: f"w{w}" for w in range(0, 900, 3)}
    options = {"top_k": 3, "measure": measure}
    assert_same_pairs(join(documents, **options), expected_pairs(documents, **options))


@settings(max_examples=40)
@given(
    st.integers(0, 999),
    st.sampled_from([3, 60, 1000, 3400]),
    st.sampled_from([0, 1, 4]),
    st.sampled_from([COSINE, MANHATTAN]),
)
def test_screened_bounds_enclose_the_overlap(seed, terms, skew, measure):
    random = np.random.default_rng(seed)
    is_present = random.random((90, terms)) < random.choice([0.002, 0.3, 1], (90, 1))
    is_present[3:, random.random(terms) < random.choice([0, 0.5])] = False  # Sparse among dense.
    weights = normalize(
        is_present * random.lognormal(0, skew, (90, terms)), "l1" if measure == MANHATTAN else "l2"
    )
    rows = csr_array(weights)
    vectors = Vectors(
        rows.indptr.astype(np.int64),
        rows.indices.astype(np.uint32),
        rows.data,
        np.zeros(90, np.int64),
        terms,
        measure,
    )
    prefixes = tiles.prefix_levels(vectors, tiles.PREFIXES)
    take_in_all(vectors, tile := tiles.new_tile(vectors, np.arange(90)), prefixes)
    work = screen.new_screen(tile)
    for row in range(90):
        prefix = int(random.integers(-1, 18))
        excess, first = fill_bounds(vectors, row, prefix, prefixes[row, prefix] / 255, tile, work)
        combine = np.minimum if measure == MANHATTAN else np.multiply
        overlaps = combine(weights, weights[row]).sum(axis=1) * screen.SCALE
        for bounds in first, work.bounds:  # One that overflowed would be too low.
            assert (bounds[:90] >= overlaps - 1e-6).all()
            assert not bounds[90:].any()
        assert (work.bounds[:90].astype(int) - excess <= overlaps - 2).all()


def test_scores_are_the_same_bits_in_any_blocks_and_word_order():
    documents = zipf_texts(400, seed=3)
    backwards = {n: " ".join(text.split()[::-1]) for n, text in reversed(documents.items())}
    assert sorted(join(documents, 1, weighting="tfidf")) == sorted(
        join(backwards, 5, weighting="tfidf")
    )


@pytest.mark.parametrize("block_count", [1, 2])
def test_a_quotation_is_contained_in_its_huge_source(block_count):
    words = [f"w{n}" for n in range(20_000)]
    documents = {0: " ".join(words), 1: " ".join(words[500:540]), 2: " ".join(words[-40:] + ["x"])}
    found = join(documents, block_count, measure="containment", ngrams=5, min_similarity=0.5)
    assert found == [(1, 0, 1), (2, 0, round(36 / 37, 12))]


@pytest.mark.parametrize("by_tails", [False, True])
def test_ties_go_to_the_smaller_id(by_tails):
    found = join(dict.fromkeys([3, 1, 4, 0, 2], "same text"), 2, by_tails, top_k=2)
    lists = {a: [b for first, b, _, _ in found if first == a] for a in range(5)}
    assert lists == {0: [1, 2], 1: [0, 2], 2: [0, 1], 3: [0, 1], 4: [0, 1]}


def test_the_largest_id_is_an_id_like_any_other():
    assert sorted(join({2**63 - 1: "b", 0: "b"}, top_k=1)) == [
        (0, 2**63 - 1, 1, 1),
        (2**63 - 1, 0, 1, 1),
    ]


@pytest.mark.parametrize("measure", ["euclidean", "manhattan"])
def test_proportional_documents_are_at_distance_zero(measure):
    assert join({1: "x y y z w w w", 2: "x y y z w w w " * 7}, measure=measure) == [(1, 2, 0.0)]


def test_bm25_weights_equal_those_of_bm25s():
    texts = [text for text in zipf_texts(60).values() if text]
    index = bm25s.BM25(k1=1.2, b=0.75, method="lucene", dtype="float64")
    index.index([plain_terms(text) for text in texts], show_progress=False)
    terms = sorted({term for text in texts for term in plain_terms(text)})
    weights = np.array([index.get_scores([term]) for term in terms]).T
    weights /= np.linalg.norm(weights, axis=1, keepdims=True)
    found = join(dict(enumerate(texts)), weighting="bm25")
    assert [s for _, _, s in found] == pytest.approx(
        [weights[a] @ weights[b] for a, b, _ in found], abs=1e-6
    )


@given(st.integers(1, 40), st.integers(1, 16))
def test_rounds_hold_every_pair_of_blocks_once(count, cores):
    pairs, held = plan.pairs_within(range(count)), []
    while len(held) < len(pairs):
        size = plan.round_size(len(pairs), len(held), cores, count)
        assert size <= max(len(pairs) / 4, cores)
        held += [pair for task in plan.tasks_of(pairs[len(held) :][:size], cores) for pair in task]
    assert sorted(held) == [(a, b) for a in range(count) for b in range(a + 1, count)]


def test_blocks_are_balanced_when_chunks_are_sorted_by_length():
    blank = ChunkNote(*[0] * len(ChunkNote._fields))
    chunks = [
        blank._replace(number=n, documents=16_000 - 150 * n, entries=50_000 + 4_000 * n)
        for n in range(100)
    ]
    found = plan.assign_blocks(chunks, Settings(), 10, 2)
    costs = [sum(map(plan.cost_of, block)) for block in found]
    assert max(costs) < 1.15 * min(costs)
    assert all(sum(chunk.documents for chunk in block) <= 131_072 for block in found)


@pytest.mark.slow
def test_compiled_code_stays_within_its_arrays():
    tests = [f"tests/unit/test_{name}.py" for name in ("join", "text", "markup")]
    environment = os.environ | {"NUMBA_BOUNDSCHECK": "1"}
    assert (
        subprocess.run(
            [sys.executable, "-m", "pytest", "-q", *tests], env=environment, cwd=ROOT
        ).returncode
        == 0
    )
