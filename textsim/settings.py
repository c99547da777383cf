"""Every option, declared once. The flag, the TOML key, the keyword and the help come from here."""

import dataclasses
import difflib
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from textsim import parsers
from textsim.errors import UsageError
from textsim.measures import MEASURES, Measure

FORMATS = ("wikipedia", "text", "parquet", "csv", "tsv", "jsonl", "json", "lines")

# The groups in which options are shown, and by which commands and functions choose theirs.
PRESET = "a named set of options"
CUTS = "which pairs to keep"
SCORES = "how to score"
TEXT = "what a term is"
READING = "how to read the input"
RUNNING = "how to run"
STORE = "how to keep the store"
DEDUP = "which copy to keep"

EVERY_COLUMN = "*"
_SHINGLES = {"ngrams": 5, "stop_words": "none"}
PRESETS: dict[str, dict[str, Any]] = {
    "related": {"weighting": "plain-idf", "tf": "power", "stem": True, "top_k": 10},
    "duplicates": {"measure": "jaccard", "min_similarity": 0.8, **_SHINGLES},
    "contained": {"measure": "containment", "min_similarity": 0.5, **_SHINGLES},
    "names": {"weighting": "tfidf", "analyzer": "char", "top_k": 1},
}


def _option(
    group: str, parse: Callable[[Any], Any], metavar: str, help: str, default: Any = None
) -> Any:
    metadata = {"group": group, "parse": parse, "metavar": metavar, "help": help}
    return dataclasses.field(default=default, metadata=metadata)


def _choice(group: str, choices: tuple[str, ...], help: str, default: str | None) -> Any:
    def parse(value: Any) -> str:
        if str(value).lower() not in choices:
            raise ValueError(f"one of {', '.join(choices)}")
        return str(value).lower()

    return _option(group, parse, "|".join(choices), help, default)


def _flag(group: str, help: str) -> Any:
    return _option(group, parsers.switch, "", help, False)


@dataclass(frozen=True)
class Settings:
    preset: str | None = _choice(PRESET, tuple(PRESETS), "any option beside it wins", None)

    top_k: int | None = _option(CUTS, parsers.whole(1), "K", "keep each document's K most similar")
    min_similarity: float | None = _option(
        CUTS, parsers.number(0, 1), "X", "keep pairs with a similarity of X or more"
    )
    max_distance: float | None = _option(
        CUTS, parsers.number(0), "X", "keep pairs with a distance of X or less"
    )
    within: tuple[str, ...] | None = _option(
        CUTS, parsers.paths, "COLUMN", "compare only documents with the same value (repeatable)"
    )
    max_pairs: int = _option(
        CUTS, parsers.whole(1), "N", "refuse a result that is estimated to have more rows", 10**9
    )

    measure: str = _choice(SCORES, tuple(MEASURES), "the measure", "cosine")
    weighting: str = _choice(
        SCORES, ("tf", "tfidf", "plain-idf", "bm25"), "the weights of terms", "tf"
    )
    tf: str = _choice(
        SCORES,
        ("raw", "power", "sqrt", "log", "binary"),
        "count, count^(2/3), its root, 1 + ln(count), or 1",
        "raw",
    )
    min_df: float | None = _option(
        SCORES,
        parsers.count_or_share,
        "N",
        "drop terms in fewer documents: 5 is a count, 0.5 a share",
    )
    max_df: float | None = _option(
        SCORES, parsers.count_or_share, "N", "drop terms in more documents"
    )

    language: str | None = _option(
        TEXT,
        parsers.text,
        "CODES",
        "such as de or en,de (default: a dump's own, else the text's if that is clear, else en)",
    )
    stop_words: str | None = _option(
        TEXT, parsers.text, "none|FILE", "one word a line (default: the language's function words)"
    )
    stem: bool = _flag(TEXT, "reduce words to their Snowball stems")
    ngrams: tuple[int, int] | None = _option(
        TEXT, parsers.ngram_range, "MIN-MAX", "words in a term, or characters with --analyzer char"
    )
    synonyms: str | None = _option(TEXT, parsers.text, "FILE", "synonyms in Solr's format")
    strip_accents: bool = _flag(TEXT, "read café as cafe")
    analyzer: str = _choice(
        TEXT,
        ("word", "letters", "char"),
        "letters reads digits and apostrophes as spaces; char takes 3-grams of padded words",
        "word",
    )
    markup: str = _choice(TEXT, ("html", "none"), "none keeps HTML tags as text", "html")
    encoding: str | None = _option(
        TEXT, parsers.encoding, "NAME", "of text inputs (default: detected)"
    )

    against: tuple[str, ...] | None = _option(
        READING, parsers.paths, "INPUT", "compare with this corpus, not with itself (repeatable)"
    )
    format: str | None = _choice(READING, FORMATS, "the format (default: by extension)", None)
    id_column: str | None = _option(READING, parsers.text, "NAME", "default: id, or else path:row")
    text_column: tuple[str, ...] | None = _option(
        READING, parsers.paths, "NAME", "default: text; repeat it to join columns by a line break"
    )
    title_column: str | None = _option(
        READING, parsers.text, "NAME", "default: title, if there is one"
    )
    against_id_column: str | None = _option(READING, parsers.text, "NAME", "default: as INPUT's")
    against_text_column: tuple[str, ...] | None = _option(
        READING, parsers.paths, "NAME", "default: as INPUT's"
    )
    against_title_column: str | None = _option(READING, parsers.text, "NAME", "default: as INPUT's")
    keep_column: tuple[str, ...] | None = _option(
        READING, parsers.paths, "NAME", "copy into documents/ and exports (repeatable; * for all)"
    )
    vector_column: str | None = _option(
        READING, parsers.text, "NAME", "your own sparse vectors, in place of text"
    )
    namespaces: tuple[str, ...] | None = _option(
        READING, parsers.namespaces, "LIST", "a dump's namespaces, by number or name (default: 0)"
    )
    max_bad_records: int = _option(
        READING, parsers.whole(0), "N", "skip and list up to N malformed records", 0
    )

    work_dir: str | None = _option(
        RUNNING, parsers.text, "URI", "scratch that every executor reaches (default: in the output)"
    )
    block_size: int = _option(
        RUNNING,
        parsers.whole(1),
        "N",
        "most documents in a block, which bounds a task's memory",
        131_072,
    )
    master: str | None = _option(
        RUNNING, parsers.text, "URL", "run on Spark, with this master, such as local[4]"
    )
    overwrite: bool = _flag(RUNNING, "replace an existing result once the new one is complete")
    dry_run: bool = _flag(RUNNING, "estimate the size and cost from a sample, and write no result")

    delta: bool = _flag(STORE, "INPUT holds only the added and edited documents")
    deleted: str | None = _option(
        STORE, parsers.text, "FILE", "with --delta: the ids to remove, as a table or one a line"
    )
    run_id: str | None = _option(
        STORE, parsers.run_id, "ID", "the run's name (default: the time in UTC)"
    )
    keep: int | None = _option(STORE, parsers.whole(1), "N", "remove all but the N newest runs")
    min_change: float = _option(
        STORE, parsers.number(0), "X", "list a pair as rescored if it moved by X or more", 0.01
    )
    allow_shrink: bool = _flag(STORE, "accept a corpus that lost over half of its documents")

    prefer: str = _choice(DEDUP, ("longest", "smallest-id"), "of near copies, keep this", "longest")

    @classmethod
    def of(cls, options: Mapping[str, Any], allowed: Iterable[str] | None = None) -> Settings:
        """Check and convert options as a user gave them. None stands for the default."""
        names = list(OPTIONS if allowed is None else allowed)
        values = {}
        for name, value in options.items():
            if name not in names:
                close = difflib.get_close_matches(name, names, n=1)
                hint = f"Did you mean {close[0]}?" if close else f"Known: {', '.join(names)}."
                raise UsageError(f"Unknown option {name}. {hint}")
            try:
                if value is not None:
                    values[name] = OPTIONS[name].metadata["parse"](value)
            except ValueError as expected:
                raise UsageError(f"{flag_of(name)} takes {expected}, not {value!r}.") from None
        if "preset" in values:
            return cls.of(_preset_beside(values) | values | {"preset": None})
        return cls(**values)

    def __post_init__(self) -> None:
        if not self.scoring.takes_weights and (self.weighting, self.tf) != ("tf", "raw"):
            raise UsageError(f"--measure {self.measure} takes neither --weighting nor --tf.")
        if self.is_distance and self.min_similarity is not None:
            raise UsageError(f"{self.measure} is a distance: cut it with --max-distance.")
        if not self.is_distance and self.max_distance is not None:
            raise UsageError(f"{self.measure} is a similarity: cut it with --min-similarity.")
        if self.vector_column and (self.weighting == "bm25" or self.tf == "log"):
            raise UsageError("--weighting bm25 and --tf log need counts, which vectors are not.")
        if self.deleted and not self.delta:
            raise UsageError("--deleted needs --delta. Without that, INPUT is the whole corpus.")
        if self.delta and self.dry_run:
            raise UsageError("--dry-run estimates a whole corpus. Give it that, without --delta.")
        low, high = self.min_df, self.max_df
        if low is not None and high is not None and type(low) is type(high) and low > high:
            raise UsageError("--min-df is above --max-df, which leaves no term.")

    def values(self, *groups: str) -> dict[str, Any]:
        return {name: getattr(self, name) for name in option_names(*groups)}

    def of_side(self, side: int) -> Settings:
        """With the names that the columns have on that side. Side 1 is `against`."""
        roles = ("id_column", "text_column", "title_column") if side else ()
        names = {role: getattr(self, f"against_{role}") or getattr(self, role) for role in roles}
        return dataclasses.replace(self, **names)

    @property
    def scoring(self) -> Measure:
        return MEASURES[self.measure]

    @property
    def is_distance(self) -> bool:
        return self.scoring.farthest > 0

    @property
    def has_directed_rows(self) -> bool:
        """Whether, within one corpus, (a, b) and (b, a) are two rows."""
        return bool(self.top_k) or self.scoring.is_directed

    @property
    def score_column(self) -> str:
        return "distance" if self.is_distance else "similarity"

    @property
    def threshold(self) -> float | None:
        return self.max_distance if self.is_distance else self.min_similarity

    @property
    def threshold_flag(self) -> str:
        return "--max-distance" if self.is_distance else "--min-similarity"

    @property
    def least_score(self) -> float:
        """The threshold in the join's terms, where a distance is negated."""
        if self.is_distance:
            return -2.0 if self.max_distance is None else -min(self.max_distance, 2.0)
        return max(self.min_similarity or 0.0, 1e-12)

    @property
    def needs_frequencies(self) -> bool:
        """Whether a document's weights depend on the rest of the corpus."""
        return self.weighting != "tf" or self.min_df is not None or self.max_df is not None


OPTIONS = {field.name: field for field in dataclasses.fields(Settings)}


def _preset_beside(given: Mapping[str, Any]) -> dict[str, Any]:
    """The preset's options, but for those that the user's own measure does not take."""
    preset = PRESETS[given["preset"]]
    measure = MEASURES[given.get("measure", preset.get("measure", Settings.measure))]
    unfit = ["min_similarity"] * bool(measure.farthest)
    unfit += ["weighting", "tf"] * (not measure.takes_weights)
    return {name: value for name, value in preset.items() if name not in unfit}


def option_names(*groups: str) -> list[str]:
    return [name for name, field in OPTIONS.items() if field.metadata["group"] in groups]


def flag_of(name: str) -> str:
    return "--" + name.replace("_", "-")
