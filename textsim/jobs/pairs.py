"""The `pairs` job: a corpus in, its similarity matrix out."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

from textsim.engines.base import Engine
from textsim.engines.steps import Exchange, Output, Step
from textsim.jobs.candidates import candidates, is_worth_sifting
from textsim.jobs.corpora import Corpora, Side, check_size, count_terms, list_documents, weigh
from textsim.jobs.draft import Draft
from textsim.jobs.input_rows import with_kept_columns
from textsim.jobs.job import Job
from textsim.jobs.joining import Join, PairRows, compacted
from textsim.jobs.lifecycle import locked
from textsim.jobs.within import regroup
from textsim.model.pairs import DocumentRows
from textsim.results.manifest import RUN_FILE, JoinWork
from textsim.results.publishing import refuse_foreign
from textsim.settings import Settings
from textsim.sources.corpus import Readable
from textsim.stages.frequencies import TermRows, term_rows, term_table
from textsim.storage import Location
from textsim.text.rules import TextRules

type Finder = Callable[[Engine, Sequence[Readable], TextRules, Settings], Output[Any]]


class Matrix(NamedTuple):
    read: Sequence[Side]
    corpora: Corpora
    documents: Sequence[Output[DocumentRows, int]]
    pairs: PairRows
    work: JoinWork


def find_pairs(
    engine: Engine, inputs: Sequence[Readable], rules: TextRules, settings: Settings
) -> Matrix:
    k = settings.top_k or 0

    def count_and_list(number: int) -> tuple[Side, Output[DocumentRows, int]]:
        side = count_terms(engine, number, inputs[number], rules, settings, k)
        return side, list_documents(engine, side)

    counted = engine.together(*(partial(count_and_list, n) for n in range(len(inputs))))
    sides, documents = zip(*counted, strict=True)
    corpora = weigh(engine, regroup(engine, sides, settings, k), settings)
    joined = corpora
    if is_worth_sifting(settings) and len(sides) == 1 and not k:
        joined = replace(
            corpora, sides=[candidates(engine, corpora.sides[0], 1, settings.least_score)]
        )
    check_size(engine, joined)
    join = Join(engine, joined, k)
    return Matrix(sides, corpora, documents, compacted(engine, join.pairs()), join.work)


def find_vectors(
    engine: Engine, inputs: Sequence[Readable], rules: TextRules, settings: Settings
) -> Output[TermRows]:
    """A row for each term of each document."""
    side = count_terms(engine, 0, inputs[0], rules, settings, 0)
    list_documents(engine, side)
    corpora, tasks = weigh(engine, [side], settings), len(side.chunks.notes) // 8 + 1
    work = Exchange(partial(term_rows, corpora.weighting), tasks, corpora.spread(side, tasks))
    return engine.run(
        Step("terms", "Writing terms"), work, term_table(side.corpus.id_type, settings)
    )


def run_pairs(engine: Engine, paths: Sequence[str], settings: Settings, output: Location) -> None:
    job = Job.of(paths, settings, engine, output)
    with locked(engine, output, settings) as workspace:
        refuse_foreign(output, RUN_FILE, settings.overwrite)
        workspace.resume(job.identity())
        read, corpora, documents, pairs, work = find_pairs(engine, job.corpora, job.rules, settings)
        draft = Draft(job, workspace)
        for side, listed in enumerate(with_kept_columns(engine, read, documents, settings)):
            draft.add("documents", listed, side)
        manifest = draft.finish(read, corpora, pairs, work)
        refuse_foreign(output, RUN_FILE, settings.overwrite)
        draft.commit(output, manifest)
