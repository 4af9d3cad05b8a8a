"""Finding rows that are copies or repeated measurements of one sample, when no column says so."""

from collections.abc import Iterator

import numpy as np

from bagrisk.core.arrays import Array, Indices, label_equal_rows

BLOCK_ROWS = 1500  # a taller table is searched in blocks, so that the cost is linear in its rows
COMMON_VALUE = 0.1  # a value of the target with a larger share of the rows is a class
ISOLATION = 0.75  # within a class, a set's links must be this much shorter than its way out
LEAST_COLUMNS_FOR_ISOLATION = 5  # with fewer, isolated sets arise by chance


def label_copies(values: Array, response: Array) -> Indices:
    """Return a label for each row, shared by identical rows if chance does not explain them.

    In a table of few distinct values, such as a designed experiment, independent rows are often
    identical. Rows with the same features are tried first, then those with the same target too.
    """
    for table in (values, np.column_stack([values, response])):
        labels = label_equal_rows(table)
        share = _share_of_equal_pairs(labels)
        if share == 0:
            break
        by_chance = 1.0
        for column in table.T:
            by_chance *= _share_of_equal_pairs(np.unique(column, return_inverse=True)[1])
            if share > 10 * by_chance:
                return labels
    return np.arange(len(response))


def label_replicates(features: Array, response: Array) -> Indices:
    """Return a label for each row, shared by rows that look like repeated scans of one sample.

    Each set of rows joins its nearest neighbour, on standardised columns, if their targets are
    equal; and so on until nothing merges. Where the target is a class, true neighbours share it
    too, so there a set must also be isolated from all other rows.
    """
    labels, spread = np.arange(len(response)), features.std(axis=0)
    if not spread.any():
        return labels
    varying, all_classes = np.flatnonzero(spread), _is_discrete(response)
    for rows in _blocks(features, response):
        if len(np.unique(response[rows])) < len(rows):
            points = features[np.ix_(rows, varying)] / spread[varying]
            points -= points.mean(axis=0)
            labels[rows] = rows[_label_block(points, response[rows], all_classes)]
    return labels


def _is_discrete(response: Array) -> bool:
    """Return whether the target has few values, and most rows have one of its common values.

    Every value of such a target is taken for a class, even a rare one.
    """
    tally, count = np.unique(response, return_counts=True)[1], len(response)
    return bool(len(tally) ** 2 <= count < 2 * tally[tally > COMMON_VALUE * count].sum())


def _share_of_equal_pairs(labels: Indices) -> float:
    counts, total = np.bincount(labels), len(labels)
    return float(counts @ (counts - 1.0)) / max(total * (total - 1), 1)


def _blocks(features: Array, response: Array) -> Iterator[Indices]:
    """Yield the rows' indices in blocks of at most `BLOCK_ROWS`, in order of the target.

    Where possible, a block ends between two different values of the target.
    """
    order = np.lexsort([features.sum(axis=1), response])
    ordered, start = response[order], 0
    while len(order) - start > BLOCK_ROWS:
        end = int(np.searchsorted(ordered, ordered[start + BLOCK_ROWS]))
        end = end if end > start + BLOCK_ROWS // 2 else start + BLOCK_ROWS
        yield order[start:end]
        start = end
    yield order[start:]


def _label_block(points: Array, response: Array, all_classes: bool) -> Indices:
    """Return a set number for each of the `points`, shared by repeated measurements of one sample.

    A set's number is the index of one of its rows. `all_classes` is True if every value of the
    target is to be taken for a class, which unrelated rows may share.
    """
    count = len(response)
    _, firsts, value_of, tally = np.unique(response, True, True, True)
    peers = tally[value_of] - 1  # the other rows with the same target
    is_class = (peers + 1 > max(COMMON_VALUE * count, 3)) | all_classes
    edges = _spanning_tree(points)
    labels = np.arange(count)

    linked = _link_neighbours(edges, response)
    has_link = (np.bincount(linked)[linked] > 1) & ~is_class
    by_chance = (peers[~is_class] / (count - 1)).sum()
    if has_link.sum() > 4 * by_chance:
        # If so many ties are replicates, the rest are too, and only scatter has split them.
        is_rule = has_link.sum() - 2 * by_chance > (~is_class & (peers > 0)).sum() / 4
        labels[~is_class] = (firsts[value_of] if is_rule else linked)[~is_class]

    if is_class.any() and points.shape[1] >= LEAST_COLUMNS_FOR_ISOLATION:
        isolated = _isolated_sets(edges, response)
        if 2 * (np.bincount(isolated)[isolated] > 1)[is_class].sum() > is_class.sum():
            labels[is_class] = isolated[is_class]
    return labels


Edge = tuple[float, int, int]  # its length, and its two rows


def _spanning_tree(points: Array) -> list[Edge]:
    """Return the edges of the points' minimum spanning tree, shortest first, by Prim's method.

    An edge is (length, row, row). The link from any set of rows to its nearest neighbour is one of
    these edges.
    """
    squares = np.vecdot(points, points)
    distances = squares[:, None] + squares - 2 * (points @ points.T)
    nearest, source = np.full(len(points), np.inf), np.zeros(len(points), dtype=np.intp)
    is_outside = np.ones(len(points), dtype=bool)
    edges, row = [], 0
    for _ in range(len(points) - 1):
        is_outside[row], nearest[row] = False, np.inf
        is_nearer = is_outside & (distances[row] < nearest)
        nearest[is_nearer], source[is_nearer] = distances[row, is_nearer], row
        row = int(nearest.argmin())
        edges.append((max(nearest[row], 0.0) ** 0.5, int(source[row]), row))
    return sorted(edges)


def _link_neighbours(edges: list[Edge], response: Array) -> Indices:
    """Join nearest rows that have equal targets into sets, and return a set number for each row.

    `edges` are the (length, row, row) edges of the rows' minimum spanning tree, shortest first. A
    set stops seeking neighbours once its nearest has another target, though others may join it.
    """
    labels, stopped = np.arange(len(response)), set()
    for _, left, right in edges:
        pair = {labels[left], labels[right]}
        if response[left] != response[right]:
            stopped |= pair
        elif not pair <= stopped:
            labels[labels == labels[right]] = labels[left]
            if pair & stopped:
                stopped.add(labels[left])
    return labels


def _isolated_sets(edges: list[Edge], response: Array) -> Indices:
    """Find tight clusters of rows that share a target value, and return a set number for each row.

    `edges` are the (length, row, row) edges of the rows' minimum spanning tree, shortest first. A
    cluster counts if its inner edges are clearly shorter than its edge to any other row, and it has
    at most a fifth of the rows. The largest such clusters are the sets; other rows stand alone.
    """
    count = len(response)
    clusters, labels, longest = np.arange(count), np.arange(count), np.zeros(count)
    for length, left, right in edges:
        for cluster in (clusters[left], clusters[right]):
            if longest[cluster] < ISOLATION * length:
                members = np.flatnonzero(clusters == cluster)
                if len(members) <= count / 5 and np.ptp(response[members]) == 0:
                    labels[members] = members[0]
        clusters[clusters == clusters[right]] = clusters[left]
        longest[clusters[left]] = length
    return labels
