"""How much of a kernel is owed to its map's entangling gates."""

import numpy as np

from qkhw.kernels.interface import GramRequest
from qkhw.kernels.marginals import unentangled

_ROWS = 24


def entangled_share(request: GramRequest) -> float:
    """How far some rows' entries move without the two-qubit gates, in standard deviations of those entries.

    It is 0 if the kernel is a formula of single qubits, and 1 for an entangling map that cannot be simulated.
    """
    kernel, plain = request.kernel, unentangled(request.feature_map)
    if plain == request.feature_map:
        return 0.0
    if not kernel.can_simulate(request.feature_map):
        return 1.0
    request = GramRequest(kernel, request.feature_map, request.rows[:: -(-len(request.rows) // _ROWS)])
    if kernel.factorises(request):
        return 0.0
    gram = kernel.exact(request)
    if kernel.is_open and gram.expectations is not None:
        request = request._replace(kernel=kernel.settled(gram.expectations, 1.0))
    pairs = np.triu_indices(len(request.rows), 1)
    own, without = (
        request.kernel.exact(each).values[pairs] for each in (request, request._replace(feature_map=plain))
    )
    return float(np.sqrt(np.mean((own - without) ** 2)) / max(own.std(), 1e-6))
