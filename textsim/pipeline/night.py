"""One night of `update`: a whole result, from last night's and what has changed."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from typing import Any

import pyarrow as pa
from pyspark.sql import DataFrame

from textsim import frames
from textsim.join.schedule import most_documents
from textsim.pipeline import changes, counting
from textsim.pipeline.carrying import Carry
from textsim.pipeline.counting import Counted
from textsim.pipeline.differences import Differences, TooManyIds
from textsim.pipeline.earlier import Earlier, Recall
from textsim.pipeline.join import Join
from textsim.pipeline.pair_changes import PAIR_CHANGES, keep_pair_changes
from textsim.pipeline.run import Run, well_sized
from textsim.pipeline.size_guard import check_size, needs_estimate
from textsim.pipeline.stash import Step
from textsim.pipeline.stored_pairs import StoredPairs, carry_pairs
from textsim.pipeline.sweep import Sweep
from textsim.pipeline.vectors import Corpora, weigh_corpora
from textsim.results.layout import Draft
from textsim.views.result import Result


def _list_length(top_k: int | None) -> int:
    """With spare neighbours, a document that loses a few needs no new search."""
    return top_k + max(4, top_k // 4) if top_k else 0


def _pairs_of(result: Result) -> StoredPairs:
    return StoredPairs(result.files("pairs"), result.facts["pairs"])


class Night:
    def __init__(self, run: Run, previous: Result | None) -> None:
        self.run, self.previous = run, previous
        self.stash, self.settings = run.stash, run.job.settings
        self.k = _list_length(self.settings.top_k)
        self.differences = Differences(run, previous)
        self.sides, self._old = self.differences.sides, self.differences.old

    def compute(self) -> Draft:
        if reason := self.differences.reason_for_full_run():
            return self._start_over(reason)
        changed = [self.differences.read(side).where("not is_same") for side in self.sides]
        if not any(found.facts["rows"] for found in self.differences.documents.values()):
            return self._repeat(changed)
        try:
            stale = self.differences.stale_ids()
            searched = [ids[:0] for ids in stale]
            if self._keeps_lists:
                searched[0] = self.differences.exhausted_ids(Recall(self.settings, stale))
        except TooManyIds as too_many:
            return self._start_over(str(too_many))
        fresh = [self._fresh(side, changed[side], searched[side]) for side in self.sides]
        carries = [self._carry(pa.concat_arrays(ids)) for ids in zip(stale, searched, strict=True)]
        return self._swept(fresh, carries[0], stale) or self._rejoined(fresh, carries, stale)

    @property
    def _keeps_lists(self) -> bool:
        return bool(self.k) and not self.settings.needs_frequencies

    def _carry(self, listed: pa.Array) -> Carry:
        return Carry(listed, most_documents(self.settings, self.k))

    def _old_chunks(self, side: int) -> DataFrame:
        chunks = self._old("vectors", side).where("documents > 0")
        if self.settings.needs_frequencies:
            return chunks.join(self._old("frequencies"), "chunk", "left")
        return chunks

    def _fresh(self, side: int, changed: DataFrame, searched: pa.Array | None = None) -> Counted:
        """The changed documents, and the unchanged that must be `searched` for anew."""

        def chunks() -> DataFrame:
            parts = [self.run.counted(changed, self.k)]
            if searched is not None and len(searched):
                carry = replace(self._carry(searched), only_listed=True)
                parts.append(carry.frame(self._old_chunks(side), is_fresh=True))
            return frames.union_of(parts)

        fresh = self.run.keep_chunks(side, chunks, "fresh")
        documents = self.differences.count(side)
        counting.refuse_empty(documents, fresh.skipped, self.run.input_name(side))
        return fresh

    def _swept(
        self, fresh: Sequence[Counted], carry: Carry, stale: Sequence[pa.Array]
    ) -> Draft | None:
        """None unless a sweep suits the night."""
        assert self.previous is not None
        documents = self.differences.count(0)
        if not self._keeps_lists or len(fresh) > 1 or needs_estimate([documents], self.settings):
            return None
        if not (sweep := Sweep.if_suitable(self.run, self.previous, fresh[0], self.k)):
            return None
        folders = sweep.keep(carry, Recall(self.settings, stale))
        (carried,) = folders["vectors"]
        self.run.folders |= folders | {"vectors": [carried, fresh[0].kept]}
        occurrences = carried.facts["occurrences"] + fresh[0].total("occurrences")
        findings = self.run.accounts(0, documents, fresh[0].skipped)
        return self._draft(findings | self.run.join_findings(sweep.facts, occurrences))

    def _rejoined(
        self, fresh: Sequence[Counted], carries: Sequence[Carry], stale: Sequence[pa.Array]
    ) -> Draft:
        def carried(side: int) -> DataFrame:
            # Where weights move, every document must meet every other again.
            return carries[side].frame(self._old_chunks(side), self.settings.needs_frequencies)

        sides = [
            fresh[side].joined(self.run.keep_chunks(side, partial(carried, side), "carried"))
            for side in self.sides
        ]
        # The ids are checked already, so their listing can fill the gaps in the join's work.
        with ThreadPoolExecutor(1) as background:
            listed = background.map(self.run.add_corpus, sides)
            findings = self._join(sides, stale)
            list(listed)
        return self._draft(findings)

    def _start_over(self, reason: str) -> Draft:
        sides = [self.run.count(side, self.k) for side in self.sides]
        for counted in sides[len(self.differences.documents) :]:
            self.differences.compare(counted)
        return self._draft(self._join(sides, []), reason)

    def _repeat(self, changed: Sequence[DataFrame]) -> Draft:
        """Nothing changed, so last night's files are copied, and only the accounts are new."""
        assert self.previous is not None
        old = self.previous.facts
        findings: dict[str, Any] = {}
        for side in self.sides:
            skipped = self._fresh(side, changed[side]).skipped
            findings |= self.run.accounts(side, self.differences.count(side), skipped)
        findings |= {"pairs": old["pairs"], "occurrences": old["occurrences"]}
        self._compare(None, _pairs_of(self.previous))
        draft = self._draft(findings | {"join": dict.fromkeys(old["join"], 0)})
        folders = {name.rpartition("/")[0] for name in old["files"]}
        same = [name for name in folders if name and not name.startswith(("changes", "bad_"))]
        return replace(draft, copied={name: self.previous.files(name) for name in same})

    def _earlier(self, corpora: Corpora, stale: Sequence[pa.Array]) -> Earlier | None:
        if self.settings.needs_frequencies:
            try:
                moved = [self.differences.drifted_ids(corpora, side) for side in self.sides]
            except TooManyIds:
                return None
            stale = [pa.concat_arrays(ids) for ids in zip(stale, moved, strict=True)]
        return Earlier(self._old("neighbours"), Recall(self.settings, stale))

    def _join(self, sides: Sequence[Counted], stale: Sequence[pa.Array]) -> dict[str, Any]:
        """The run's findings. `stale` is empty in a full run."""
        corpora, folders = weigh_corpora(self.stash, sides, self.settings), self.run.folders
        check_size(corpora)
        join = Join(self.stash, corpora, self.k, self.run.cores)
        old = _pairs_of(self.previous) if self.previous else None
        if self.k:
            tables = join.lists_and_pairs(self._earlier(corpora, stale) if stale else None)
            kept = self.stash.keep_tables(Step("pairs", "Writing pairs"), lambda: tables)
            folders |= {name: [table] for name, table in kept.items()}
            self._compare(old, StoredPairs.of(folders["pairs"]))
        elif old and stale and not self.settings.needs_frequencies:
            new = join.pairs()
            unchanged, outdated = carry_pairs(self.stash, old, stale)
            self._compare(StoredPairs.of([outdated]), StoredPairs.of(new))
            folders["pairs"] = well_sized(self.stash, [*new, unchanged])
        else:
            folders["pairs"] = well_sized(self.stash, join.pairs())
            self._compare(old, StoredPairs.of(folders["pairs"]))
        return self.run.findings(corpora, join.facts)

    def _compare(self, old: StoredPairs | None, new: StoredPairs) -> None:
        """Without `old`, no pair has changed."""
        found = keep_pair_changes(self.stash, old or new, new, self.settings.min_change)
        self.run.folders["changes/pairs"] = [found]

    def _draft(self, findings: dict[str, Any], full_run_reason: str | None = None) -> Draft:
        documents = [
            changes.tally([self.differences.documents[side]], changes.DOCUMENT_CHANGES)
            for side in self.sides
        ]
        update = {
            "full_run_reason": full_run_reason,
            "documents": documents[0],
            "against_documents": documents[1] if len(documents) > 1 and self.previous else None,
            "pairs": changes.tally(self.run.folders["changes/pairs"], PAIR_CHANGES),
        }
        return self.run.draft(findings | {"update": update})
