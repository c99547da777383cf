"""How work is cut up: into shares of an input, blocks of chunks, and rounds of block pairs."""

import heapq
import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import product

from textsim.model.chunks import ChunkNote
from textsim.settings import Settings

# A block holds at most this many (document, term) entries and neighbours, which bounds a task.
# A --block-size above its default raises the entries in proportion.
BLOCK_ENTRIES = 8_000_000
DOCUMENT_ENTRIES = 50  # A document's heap and shortlist take the memory of this many entries.
BLOCK_NEIGHBOURS = 5_000_000
# A document costs the join as much as this many entries do.
DOCUMENT_COST = 20
# Below this cost, a block's tasks take less time than starting them does.
LEAST_BLOCK_COST = 2_000_000
LEAST_UNCUT_DOCUMENTS = 2_500  # Without a cut, the time goes into writing pairs.
MOST_PAIRS_PER_CORE = 48  # in a round
BAND = 4  # A task joins up to this many blocks with as many others, and so reads less.
LEAST_SHARE_BYTES, MOST_SHARE_BYTES = 1 << 18, 64 << 20
QUICK_WORK = 3 * 10**13  # A product of costs that takes a few seconds, and is not worth resuming.
BUCKET_DOCUMENTS = 500_000
LEAST_BUCKET_ROWS, MOST_BUCKET_ROWS = 200_000, 3_000_000

type BlockPair = tuple[int, int]


def cost_of(chunk: ChunkNote) -> int:
    return chunk.entries + DOCUMENT_COST * chunk.documents


def most_documents(settings: Settings, k: int) -> int:
    """In one block."""
    return max(1, min(settings.block_size, BLOCK_NEIGHBOURS // max(k, 1)))


def share_bytes(total: int, cores: int) -> int:
    """Several for each core, since shares of equal size take unequal time."""
    return min(max(total // (4 * cores), LEAST_SHARE_BYTES), MOST_SHARE_BYTES)


def shares_of[Item](
    items: Sequence[tuple[Item, int]], cores: int, most: int | None = None
) -> list[list[Item]]:
    """Consecutive items, given with their bytes, in shares of about equal size."""
    total = sum(size for _, size in items)
    share = total // most + 1 if most else share_bytes(total, cores) + 1
    shares: dict[int, list[Item]] = defaultdict(list)
    before = 0
    for item, size in items:
        shares[(before + size // 2) // share].append(item)
        before += size
    return list(shares.values())


def document_buckets(documents: int) -> int:
    return documents // BUCKET_DOCUMENTS + 1


def bucket_count(rows: int, cores: int) -> int:
    """For rows that are dealt to tasks by their hashes."""
    return max(-(-rows // MOST_BUCKET_ROWS), min(cores, rows // LEAST_BUCKET_ROWS + 1))


def block_count(documents: int, entries: int, settings: Settings, k: int, cores: int) -> int:
    limit = most_documents(settings, k)
    most_entries = BLOCK_ENTRIES * max(settings.block_size / Settings.block_size, 1)
    filled = (entries + DOCUMENT_ENTRIES * documents * (k > 0)) / most_entries
    needed = max(math.ceil(filled), math.ceil(documents / limit), 1)
    if cores == 1:
        return needed
    worthwhile = (entries + DOCUMENT_COST * documents) // LEAST_BLOCK_COST
    if not k and not settings.threshold:
        worthwhile = max(worthwhile, documents // LEAST_UNCUT_DOCUMENTS)
    count = max(
        needed, min(worthwhile, 2 * cores if cores < 8 else math.ceil(6 * math.sqrt(cores)))
    )
    # On a few cores, one idle in a round's last wave is felt.
    step = 2 * cores if count > cores else count
    return math.ceil(count / step) * step if cores <= 4 and count == needed > 2 else count


def assign_blocks(
    chunks: Sequence[ChunkNote], settings: Settings, k: int, cores: int, has_shingles: bool = False
) -> list[list[ChunkNote]]:
    """Blocks of equal cost. Dealing chunks out in turn also evens out a sorted corpus."""
    entries = sum(c.entries for c in chunks)
    has_rare_terms = has_shingles or 2 * sum(c.terms for c in chunks) > entries
    if cores <= 4 and settings.threshold and has_rare_terms:
        cores = 1  # Each pair of blocks would spend its time matching terms.
    count = block_count(sum(c.documents for c in chunks), entries, settings, k, cores)
    limit = most_documents(settings, k)
    blocks: list[list[ChunkNote]] = [[] for _ in range(min(count, len(chunks)))]
    loads = [(0, 0, block) for block in range(len(blocks))]
    for chunk in sorted(chunks, key=lambda chunk: (-cost_of(chunk), chunk.number)):
        cost, documents, block = loads[0]
        if documents and documents + chunk.documents > limit:
            blocks.append([chunk])
            heapq.heappush(loads, (cost_of(chunk), chunk.documents, len(blocks) - 1))
        else:
            blocks[block].append(chunk)
            heapq.heapreplace(loads, (cost + cost_of(chunk), documents + chunk.documents, block))
    return [sorted(block, key=lambda chunk: chunk.number) for block in blocks]


def work_of(costs: Sequence[int], pairs: Iterable[BlockPair]) -> int:
    """The products of the costs of the blocks that meet, summed."""
    return sum(costs[a] * costs[b] // (1 + (a == b)) for a, b in pairs)


def pairs_within(blocks: Sequence[int]) -> list[BlockPair]:
    """Every pair, nearest first, so that each block's partners double from level to level."""
    levels: dict[int, list[BlockPair]] = defaultdict(list)

    def split(group: Sequence[int], depth: int) -> None:
        if len(group) > 1:
            first, second = group[: len(group) // 2], group[len(group) // 2 :]
            levels[depth] += pairs_between(first, second)
            split(first, depth + 1)
            split(second, depth + 1)

    split(blocks, 0)
    return [pair for depth in sorted(levels, reverse=True) for pair in levels[depth]]


def pairs_between(first: Sequence[int], second: Sequence[int]) -> list[BlockPair]:
    return sorted(product(first, second), key=lambda pair: (pair[0] // BAND, pair[1] // BAND))


def round_size(pairs: int, done: int, cores: int, blocks: int) -> int:
    """A round is one step, and what a rerun repeats at most.

    None is over a quarter of the pairs, and none is larger than all before it, whose results
    raise the floors that keep its own output small.
    """
    largest = min(max(pairs // 4, 1), MOST_PAIRS_PER_CORE * cores)
    return max(min(largest, done + blocks // 2) // cores, 1) * cores


def tasks_of(pairs: Sequence[BlockPair], cores: int) -> list[list[BlockPair]]:
    """Pairs with blocks in common share a task, as far as that leaves several for each core."""
    band = BAND
    while True:
        tasks = defaultdict(list)
        for left, right in pairs:
            tasks[left // band, right // band].append((left, right))
        if band == 1 or len(tasks) >= max(4 * cores, 16):
            return sorted(tasks.values(), key=len, reverse=True)
        band //= 2
