"""One night of `update`: a whole result, from last night's and what has changed."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from textsim import frames
from textsim.errors import InputError
from textsim.join.schedule import most_documents
from textsim.pipeline import changes, counting
from textsim.pipeline.carrying import carry_chunks
from textsim.pipeline.counting import Counted
from textsim.pipeline.earlier import Earlier, Recall, drifted
from textsim.pipeline.job import Job
from textsim.pipeline.join import Join
from textsim.pipeline.pair_changes import PAIR_CHANGES, StoredPairs, keep_pair_changes
from textsim.pipeline.run import Run, well_sized
from textsim.pipeline.size_guard import check_size
from textsim.pipeline.stash import PLAIN_ROWS, Kept, Step
from textsim.pipeline.vectors import Corpora, weigh_corpora
from textsim.results import reading
from textsim.results.layout import FORMAT_VERSION, Draft
from textsim.settings import CUTS, SCORES, flag_of, option_names
from textsim.views.result import Result

# The ids of changed documents pass through the driver to every task, so their number is bounded.
MOST_LISTED_IDS = 1_000_000
_RULE_NAMES = {"stop_words": "stop words", "synonyms": "synonyms", "version": "text rules"}


def _list_length(top_k: int | None) -> int:
    """With spare neighbours, a document that loses a few needs no new search."""
    return top_k + max(4, top_k // 4) if top_k else 0


def _changed_settings(job: Job, previous: Result) -> list[str]:
    names = [name for name in option_names(CUTS, SCORES) if name != "max_pairs"]
    # By their spelling, since --max-df 1 is a count and 1.0 a share.
    found = [
        flag_of(n)
        for n in names
        if repr(getattr(job.settings, n)) != repr(getattr(previous.settings, n))
    ]
    old_rules, new_rules = previous.rules.to_json(), job.rules.to_json()
    found += [_RULE_NAMES.get(n, flag_of(n)) for n in new_rules if old_rules[n] != new_rules[n]]
    found += ["--against"] * (previous.has_against != bool(job.settings.against))
    return found + ["the stored format"] * (previous.facts["format_version"] != FORMAT_VERSION)


def _ids_in(kept: Kept) -> pa.Array:
    """Less any whose `change` is that they were added."""
    tables = reading.row_groups(kept.files, ["id", "change"])
    if "change" in kept.schema.names:
        tables = (table.filter(pc.field("change") != "added") for table in tables)
    ids = reading.gathered(kept.files, tables)["id"].combine_chunks()
    return ids.cast(frames.arrow_schema(kept.spark, kept.schema).field("id").type)


class Night:
    def __init__(self, run: Run, previous: Result | None) -> None:
        self.run, self.previous = run, previous
        self.stash, self.settings = run.stash, run.job.settings
        self.k = _list_length(self.settings.top_k)
        self.sides = range(len(run.job.inputs))
        self.document_changes: dict[int, Kept] = {}
        self.reason = self._reason_for_full_run()

    def _old(self, folder: str, side: int = 0) -> DataFrame:
        assert self.previous is not None
        return frames.read_stored(self.run.spark, self.previous.files(folder, side))

    def _reason_for_full_run(self) -> str | None:
        if self.previous is None:
            return "the store has no earlier run"
        changed = _changed_settings(self.run.job, self.previous)
        id_types = (
            (self._old("documents", s).dtypes[0], self.run.records(s).dtypes[0]) for s in self.sides
        )
        if not changed and any(old != new for old, new in id_types):
            changed = ["the type of the ids"]
        return f"changed since the last run: {', '.join(changed)}" if changed else None

    def _find_changes(self, side: int, documents: DataFrame, count: int) -> None:
        """Against nothing but itself where there is no earlier corpus."""
        ending, name = counting.suffix(side), self.run.input_name(side)
        if self.previous is None or side > self.previous.has_against:
            old = documents = documents.limit(0)
            before = count = 0
        else:
            old = changes.listed_documents(self._old("vectors", side))
            before = self.previous.facts[f"counts{ending}"]["kept"]
        found = changes.keep_document_changes(
            self.stash, old, documents, max(before, count), side, name
        )
        self.document_changes[side] = found
        self.run.folders[f"changes/documents{ending}"] = [found]
        now = before + found.facts["added"] - found.facts["deleted"]
        if 2 * now < before and not self.settings.allow_shrink:
            raise InputError(
                f"{name} has {now:,} documents, and the last run had {before:,}. "
                "Check that the input is whole, or pass --allow-shrink."
            )

    def _read(self, side: int) -> DataFrame:
        """Tonight's records, read in one pass, with the content only of those that differ."""

        def build() -> DataFrame:
            old = changes.listed_documents(self._old("vectors", side)).select(
                "id", F.col("digest").alias("old")
            )
            records = self.run.records(side).withColumn("digest", counting.digest())
            is_same = F.col("skipped").isNull() & F.col("digest").eqNullSafe(F.col("old"))
            return records.join(old, "id", "left").select(
                "id",
                *(F.when(~is_same, F.col(name)).alias(name) for name in ("title", "text")),
                "skipped",
                "digest",
                is_same.alias("is_same"),
            )

        step = Step(f"records{counting.suffix(side)}", "Reading")
        records = self.stash.keep(step, build, layout=PLAIN_ROWS)
        self._find_changes(side, records.frame.where("skipped is null"), records.facts["rows"])
        return records.frame

    def _carry(
        self, side: int, records: DataFrame, stale: pa.Array, searched: pa.Array
    ) -> DataFrame:
        chunks = self._old("vectors", side).where("documents > 0")
        if self.settings.needs_frequencies:
            chunks = chunks.join(self._old("frequencies"), "chunk", "left")
        carried = carry_chunks(chunks, stale, searched, most_documents(self.settings, self.k))
        return frames.union_of([carried, self.run.counted(records.where("not is_same"), self.k)])

    def _earlier(self, corpora: Corpora, stale: Sequence[pa.Array]) -> Earlier | None:
        assert self.previous is not None
        if self.settings.needs_frequencies:
            moved = [
                self.stash.keep(
                    Step(f"drifted{counting.suffix(side)}", "Finding changes"),
                    partial(drifted, corpora, side, self.previous.weighting),
                )
                for side in self.sides
            ]
            if any(side.facts["rows"] > MOST_LISTED_IDS for side in moved):
                return None
            stale = [pa.concat_arrays([stale[s], _ids_in(moved[s])]) for s in self.sides]
        return Earlier(self._old("neighbours"), Recall(self.settings, stale))

    def _join(self, sides: Sequence[Counted], stale: Sequence[pa.Array]) -> tuple[Corpora, Join]:
        """`stale` is empty in a full run."""
        corpora, folders = weigh_corpora(self.stash, sides, self.settings), self.run.folders
        check_size(corpora)
        join = Join(self.stash, corpora, self.k, self.run.cores)
        if self.k:
            lists, pairs = join.lists_and_pairs(self._earlier(corpora, stale) if stale else None)
            folders["neighbours"], folders["pairs"] = [lists], [pairs]
        else:
            parts = join.pairs()
            if stale and not self.settings.needs_frequencies:
                step = Step("carried_pairs", "Writing pairs")
                parts.append(self.stash.keep(step, self._unchanged_pairs, layout=PLAIN_ROWS))
            folders["pairs"] = well_sized(self.stash, parts)
        return corpora, join

    def _draft(self, corpora: Corpora, join: Join) -> Draft:
        parts = self.run.folders["pairs"]
        files = [file for part in parts for file in part.files]
        update = self._compare(StoredPairs(files, sum(part.facts["rows"] for part in parts)))
        draft = self.run.draft(corpora, join.facts)
        draft.facts["update"] = update
        return draft

    def _unchanged_pairs(self) -> DataFrame:
        pairs = self._old("pairs")
        for name, side in ("id_a", 0), ("id_b", self.sides[-1]):
            stale = self.document_changes[side].frame.where("change != 'added'")
            pairs = pairs.join(stale.select(F.col("id").alias(name)), name, "anti")
        return pairs.select(self._old("pairs").columns)

    def _start_over(self, reason: str) -> Draft:
        self.reason = reason
        sides = [self.run.count(side, self.k) for side in self.sides]
        for counted in sides[len(self.document_changes) :]:
            documents = changes.listed_documents(counted.chunks)
            self._find_changes(counted.side, documents, counted.total("documents"))
        return self._draft(*self._join(sides, []))

    def _repeat(self, records: Sequence[DataFrame]) -> Draft:
        """Nothing changed, so last night's files are copied, and only the accounts are new."""
        assert self.previous is not None
        old = self.previous.facts
        findings: dict[str, Any] = {}
        for side in self.sides:
            rest = partial(self.run.counted, records[side].where("not is_same"), self.k)
            kept = old[f"counts{counting.suffix(side)}"]["kept"]
            findings |= self.run.accounts(side, kept, self.run.keep_chunks(side, rest).skipped)
        findings |= {"pairs": old["pairs"], "occurrences": old["occurrences"]}
        findings |= {"join": dict.fromkeys(old["join"], 0), "update": self._compare(None)}
        folders = {name.rpartition("/")[0] for name in old["files"]}
        same = [name for name in folders if name and not name.startswith(("changes", "bad_"))]
        return replace(
            self.run.draft_with(findings), copied={name: self.previous.files(name) for name in same}
        )

    def _compare(self, new: StoredPairs | None) -> dict[str, Any]:
        """None stands for last night's pairs."""
        old = self.previous and StoredPairs(
            self.previous.files("pairs"), self.previous.facts["pairs"]
        )
        nights = [pairs for pairs in (old, new) if pairs]
        found = keep_pair_changes(self.stash, nights[0], nights[-1], self.settings.min_change)
        self.run.folders["changes/pairs"] = [found]
        documents = [
            changes.tally(self.document_changes[s], changes.DOCUMENT_CHANGES) for s in self.sides
        ]
        return {
            "full_run_reason": self.reason,
            "documents": documents[0],
            "against_documents": documents[1] if len(documents) > 1 and self.previous else None,
            "pairs": changes.tally(found, PAIR_CHANGES),
        }

    def compute(self) -> Draft:
        if self.reason:
            return self._start_over(self.reason)
        records = [self._read(side) for side in self.sides]
        found = list(self.document_changes.values())
        if not any(side.facts["rows"] for side in found):
            return self._repeat(records)
        if any(side.facts["edited"] + side.facts["deleted"] > MOST_LISTED_IDS for side in found):
            return self._start_over(f"over {MOST_LISTED_IDS:,} documents were edited or deleted")
        stale = [_ids_in(side) for side in found]
        searched = [ids[:0] for ids in stale]
        if self.k and not self.settings.needs_frequencies:
            ids = frames.schema_of(id=found[0].schema["id"].dataType)
            rows = frames.Mapped(
                self._old("neighbours"), Recall(self.settings, stale).exhausted, ids
            )
            exhausted = self.stash.keep(Step("exhausted", "Finding changes"), lambda: rows)
            if exhausted.facts["rows"] > MOST_LISTED_IDS:
                return self._start_over(f"over {MOST_LISTED_IDS:,} documents lost their neighbours")
            searched[0] = _ids_in(exhausted)
        sides = [
            self.run.keep_chunks(s, partial(self._carry, s, records[s], stale[s], searched[s]))
            for s in self.sides
        ]
        for counted in sides:
            counting.refuse_empty(counted, self.run.input_name(counted.side))
        # The ids are checked already, so their listing can fill the gaps in the join's work.
        with ThreadPoolExecutor(1) as background:
            listed = background.map(self.run.add_corpus, sides)
            corpora, join = self._join(sides, stale)
            list(listed)
        return self._draft(corpora, join)
