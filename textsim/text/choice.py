"""Which language's rules apply: the one asked for, the one the inputs state, or the text's own."""

from collections.abc import Callable, Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from textsim.arrays import to_arrow
from textsim.errors import UsageError
from textsim.settings import Settings
from textsim.text.detection import SAMPLE_CHARACTERS, SAMPLE_TEXTS, detect_language
from textsim.text.interning import wide_hashes
from textsim.text.rules import TextRules

_MOST_DRAWN = 20 * SAMPLE_TEXTS  # Python would take long to choose among more.

# Gives at least so many texts, if there are, of at least so many characters.
type Draw = Callable[[int, int], Iterable[pa.Array]]


def stated_language(languages: Iterable[str | None], settings: Settings) -> str | None:
    known = sorted({language for language in languages if language})
    if len(known) > 1 and not settings.language:
        raise UsageError(
            f"The inputs are in different languages ({', '.join(known)}). "
            "Choose one with --language."
        )
    return known[0] if known else None


def rules_for(settings: Settings, language: str | None, draw: Draw) -> TextRules:
    """Unless the language is known, it is told from texts that their content alone chooses."""
    if not settings.language and not language and not settings.vector_column:
        drawn = pa.concat_arrays(list(draw(SAMPLE_TEXTS, SAMPLE_CHARACTERS))).drop_null()
        heads = pc.utf8_slice_codeunits(drawn, 0, SAMPLE_CHARACTERS)
        if len(heads) > _MOST_DRAWN:
            firsts = np.unique(wide_hashes(heads), return_index=True)[1]
            heads = heads.take(to_arrow(firsts[:_MOST_DRAWN]))
        language = detect_language(heads.to_pylist())
    return TextRules.of(settings, language)
