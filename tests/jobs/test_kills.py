"""Results and stores survive a kill at every change to the disk."""

import itertools
import shutil
import threading

import pyarrow as pa
import pytest

from tests.corpora import contents_of, facts_of, rows_in, write_parquet, zipf_texts
from tests.engines import interrupted_at, killed_at, new_engine
from tests.oracle import assert_same_pairs, expected_pairs
from textsim.engines.steps import Map, Output, Step
from textsim.errors import DamagedFile, InputError
from textsim.jobs import joining
from textsim.stages.carry import id_table
from textsim.stages.join import same

OLD = zipf_texts(12)
NEW = dict(list(OLD.items())[2:]) | {100: "w1 w2"}


def assert_holds_only_its_result(folder):
    assert sorted(contents_of(folder)) == sorted([*facts_of(folder)["files"], "run.json"])


@pytest.mark.parametrize("has_old", [True, False])
@pytest.mark.parametrize("work_dir", [None, "scratch"])
def test_an_output_is_whole_or_has_no_manifest(run_embedded, tmp_path, has_old, work_dir):
    (first := tmp_path / "first").mkdir()
    if has_old:
        run_embedded("pairs", write_parquet(tmp_path / "old.parquet", OLD), first, weighting="bm25")
    corpus, expected = write_parquet(tmp_path / "new.parquet", NEW), expected_pairs(NEW)
    old = contents_of(first)
    for step in itertools.count():
        out = shutil.copytree(first, tmp_path / f"out{step}")
        options = {"overwrite": True, "work_dir": work_dir and tmp_path / work_dir}
        with killed_at(step) as was_killed:
            run_embedded("pairs", corpus, out, **options)
        if (out / "run.json").exists() and facts_of(out)["settings"]["weighting"] == "tf":
            assert_same_pairs(rows_in(out / "pairs"), expected)
        elif (out / "run.json").exists():
            assert old.items() <= contents_of(out).items()
        run_embedded("pairs", corpus, out, **options)
        assert_same_pairs(rows_in(out / "pairs"), expected)
        assert_holds_only_its_result(out)
        if not was_killed:
            break
    assert step > 20


def test_latest_names_a_whole_run(run_embedded, tmp_path):
    def night(name, store):
        return run_embedded("update", corpus, store, run_id=name, top_k=2, keep=1)

    corpus = write_parquet(tmp_path / "a.parquet", OLD)
    night("n1", tmp_path / "first")
    write_parquet(corpus, NEW)
    expected = {"n1": expected_pairs(OLD, top_k=2), "n2": expected_pairs(NEW, top_k=2)}
    for step in itertools.count():
        store = shutil.copytree(tmp_path / "first", tmp_path / f"store{step}")
        with killed_at(step) as was_killed:
            night("n2", store)
        latest = (store / "LATEST").read_text().strip()
        assert_same_pairs(rows_in(store / "runs" / latest / "pairs"), expected[latest])
        assert_holds_only_its_result(store / "runs" / latest)
        run = night("n2", store)
        assert_same_pairs(rows_in(run / "pairs"), expected["n2"])
        assert facts_of(run)["update"]["documents"] == {"added": 1, "edited": 0, "deleted": 2}
        assert (store / "LATEST").read_text() == "n2\n"
        assert_holds_only_its_result(run)
        if not was_killed:
            break
    assert step > 60


@pytest.mark.parametrize("is_damaged", [False, True])
def test_a_resumed_join_checks_its_scratch(run_embedded, tmp_path, monkeypatch, is_damaged):
    """By then, earlier merges have discarded some steps' files."""
    monkeypatch.setattr(joining, "_FOUND_PER_KEPT", 0.5)
    documents = zipf_texts(200)
    job = "pairs", write_parquet(tmp_path / "a.parquet", documents), tmp_path / "out"
    with interrupted_at("pairs"):
        run_embedded(*job, top_k=3, block_size=25)
    assert not list(tmp_path.glob("out/*/steps/lists/*"))
    if is_damaged:
        file = max(tmp_path.rglob("*.arrow"), key=lambda file: file.stat().st_size)
        content = file.read_bytes()
        file.write_bytes(content[:1000] + bytes(500) + content[1500:])
        with pytest.raises(DamagedFile, match="not as it was written"):
            run_embedded(*job, top_k=3, block_size=25)
    result = run_embedded(*job, top_k=3, block_size=25)
    assert ("lists" in facts_of(result)["resumed_steps"]) != is_damaged
    assert_same_pairs(rows_in(result / "pairs"), expected_pairs(documents, top_k=3))


def test_a_failure_ends_the_steps_that_run_beside_it(tmp_path):
    engine, started, runs = new_engine(), threading.Event(), []
    engine.folder = engine.locate(str(tmp_path))
    ids = write_parquet(tmp_path / "a.parquet", {1: "b"})
    work = Map(same, Output(table := id_table(pa.int64()), [engine.locate(str(ids))]))

    def fail():
        started.wait()
        raise InputError("bad")

    def go_on():
        for number in itertools.count():
            runs.append(engine.run(Step(str(number), ""), work, table))
            started.set()

    with pytest.raises(InputError, match="bad"):
        engine.together(fail, go_on)
    assert runs
