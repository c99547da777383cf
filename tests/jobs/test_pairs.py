import os

import pyarrow.parquet as pq
import pytest

from tests.corpora import facts_of, rows_in, write_parquet, zipf_texts
from tests.engines import SLOW_ON_SPARK, interrupted_at
from tests.oracle import assert_same_pairs, expected_pairs
from textsim import InputError, UsageError
from textsim.engines.base import Engine
from textsim.jobs import joining
from textsim.jobs.joining import Join


def test_thresholds_are_exact_and_an_overwrite_waits_for_the_new_result(run_job, tmp_path):
    texts = {
        1: "some same text",
        2: "some same text",
        3: "aa bb",
        4: "aa cc",
        5: "",
        6: None,
        7: "the",
    }
    corpus, out = write_parquet(tmp_path / "a.parquet", texts), tmp_path / "out"
    assert rows_in(run_job("pairs", corpus, out, min_similarity=1) / "pairs") == [(1, 2, 1.0)]
    assert [words for _, _, words in rows_in(out / "documents")] == [1, 1, 2, 2, 0, 0, 0]
    with pytest.raises(InputError, match="The id 1 is repeated"):
        run_job(
            "pairs", [corpus, write_parquet(tmp_path / "b.parquet", {1: "x"})], out, overwrite=True
        )
    assert rows_in(out / "pairs") == [(1, 2, 1.0)]
    run_job("pairs", corpus, out, min_similarity=0.5, overwrite=True)
    assert rows_in(out / "pairs") == [(1, 2, 1.0), (3, 4, 0.5)]
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.parquet", "b.parquet", "out"]


@SLOW_ON_SPARK
@pytest.mark.parametrize("options", [{}, {"top_k": 2, "weighting": "tfidf"}], ids=str)
def test_no_pairs_still_gives_their_schema(run_job, ask, tmp_path, options):
    out = run_job(
        "pairs",
        write_parquet(tmp_path / "a.parquet", {1: "", 2: "the"}),
        tmp_path / "out",
        **options,
    )
    pairs = pq.read_table(out / "pairs")
    assert (len(pairs), pairs.column_names) == (
        0,
        ["id_a", "id_b", "similarity", "rank"][: 3 + bool(options)],
    )
    assert (
        ask("show", out, 1, "--json")["neighbours"]
        == ask("search", out, "x", "--json")["results"]
        == []
    )
    assert ask("export", out, "--output", tmp_path / "a.csv", "--json")["rows"] == 0
    assert "Wrote" in ask("report", out, "--output", tmp_path / "a.html")


@SLOW_ON_SPARK
def test_one_term_in_every_document(run_job, tmp_path):
    corpus = write_parquet(tmp_path / "a.parquet", {i: f"common u{i}" for i in range(100_000)})
    with pytest.raises(
        UsageError,
        match=r"about 4,999,950,000 pairs \(50.0 GB\).*\n.*--top-k K or --min-similarity",
    ):
        run_job("pairs", corpus, tmp_path / "out")
    pairs = pq.read_table(run_job("pairs", corpus, tmp_path / "out", top_k=3) / "pairs")
    assert len(pairs) == 300_000
    assert pairs["similarity"].unique().to_pylist() == [0.5]
    assert sorted(pairs["id_b"].unique().to_pylist()) == [0, 1, 2, 3]


def test_a_rerun_resumes_after_the_last_finished_round(run_job, tmp_path):
    documents = zipf_texts(400)
    job = "pairs", write_parquet(tmp_path / "a.parquet", documents), tmp_path / "out"
    options = {"top_k": 3, "block_size": 100, "work_dir": tmp_path / "scratch"}
    with interrupted_at("round-1"):
        run_job(*job, **options)
    assert not (tmp_path / "out").exists()
    out = run_job(*job, **options)
    assert facts_of(out)["resumed_steps"] == ["vectors", "documents", "lists", "round-0"]
    assert_same_pairs(rows_in(out / "pairs"), expected_pairs(documents, top_k=3))
    assert not list((tmp_path / "scratch").iterdir())


@pytest.mark.parametrize("is_edited", [True, False])
def test_an_edit_that_keeps_size_and_time_resumes_nothing(ask, tmp_path, monkeypatch, is_edited):
    (corpus := tmp_path / "a.csv").write_text("id,text\n1,xx\n2,xx\n3,yy\n")
    job, before = ["pairs", corpus, "--output", tmp_path / "out"], corpus.stat()
    with monkeypatch.context() as patch:
        patch.delattr(Join, "pairs")
        with pytest.raises(AttributeError):
            ask(*job)
    if is_edited:
        corpus.write_text("id,text\n1,xx\n2,yy\n3,xx\n")
        os.utime(corpus, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert ("resumed an earlier try" in ask(*job)) != is_edited
    assert rows_in(tmp_path / "out/pairs") == [("1", "3" if is_edited else "2", 1.0)]


def test_an_input_that_is_replaced_while_it_is_read(run_job, tmp_path, monkeypatch):
    corpus, run = write_parquet(tmp_path / "a.parquet", zipf_texts(80)), Engine.run

    def replace_input(engine, step, *rest):
        write_parquet(tmp_path / "new.parquet", zipf_texts(55)).replace(corpus)
        return run(engine, step, *rest)

    monkeypatch.setattr(Engine, "run", replace_input)
    with pytest.raises(InputError, match="a.parquet changed while it was read"):
        run_job("pairs", corpus, tmp_path / "out")
    assert not (tmp_path / "out").exists()


@SLOW_ON_SPARK
def test_many_small_files_are_compacted(run_job, tmp_path, monkeypatch):
    monkeypatch.setattr(joining, "_FEW_FILES", 2)
    documents = zipf_texts(100)
    out = run_job(
        "pairs", write_parquet(tmp_path / "a.parquet", documents), tmp_path / "out", block_size=25
    )
    assert len(list((out / "pairs").iterdir())) == 1
    assert_same_pairs(rows_in(out / "pairs"), expected_pairs(documents))
