"""Where a chip's qubits lie, told from which of them are coupled."""

from collections.abc import Collection

import numpy as np
import rustworkx as rx

Edges = Collection[tuple[int, int]]


def positions(qubits: int, edges: Edges) -> np.ndarray:
    """Qubits × (across, down), with coupled qubits about 1 apart. An edge has its lower qubit first."""
    graph = rx.PyGraph()
    graph.add_nodes_from(range(qubits))
    graph.add_edges_from_no_data(sorted(edges))
    placed = _in_rows(graph)
    on_lattice = len(np.unique(placed, axis=0)) == qubits and all(
        np.abs(placed[a] - placed[b]).sum() == 1 for a, b in edges
    )
    return placed if on_lattice else _by_distance(graph)


def _in_rows(graph: rx.PyGraph) -> np.ndarray:
    """IBM numbers its large chips as one reads: the next number is to the right, any other a row down."""
    placed = np.zeros((len(graph), 2))
    for known, neighbours in rx.bfs_successors(graph.to_directed(), 0):
        for new in neighbours:
            step = (1, 0) if abs(new - known) == 1 else (0, 1)
            placed[new] = placed[known] + np.sign(new - known) * np.array(step)
    return placed


def _by_distance(graph: rx.PyGraph) -> np.ndarray:
    """For any other numbering: as far apart on paper as in couplers, with the long side across."""
    from sklearn.decomposition import PCA
    from sklearn.manifold import MDS

    hops = rx.distance_matrix(graph, null_value=np.inf)
    apart = np.isinf(hops)
    hops[apart] = hops[~apart].max() + 1
    start = MDS(metric="precomputed", init="random", n_init=8, random_state=0)
    return PCA(2).fit_transform(start.fit_transform(hops))
