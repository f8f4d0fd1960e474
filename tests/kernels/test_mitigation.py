from dataclasses import replace

import numpy as np
import pytest
from mitiq.rem import generate_tensored_inverse_confusion_matrix
from mitiq.zne.inference import LinearFactory, RichardsonFactory

from qkhw.devices import load_device
from qkhw.errors import InputError
from qkhw.kernels.fidelity import exact_gram
from qkhw.kernels.fidelity.corrections import readout_weights, steadied
from qkhw.kernels.mitigation import Estimate, extrapolated
from qkhw.maps import Angle, FeatureMap, Gate, zz_map
from tests.recording import Recording, measured, with_qubit

ROWS = np.random.default_rng(0).uniform(2.4, 3.9, size=(30, 4))


def test_readout_weights_are_a_row_of_mitiqs_inverse_confusion_matrix():
    flips = [(0.01, 0.05), (0.2, 0.1), (0.0, 0.03)]
    confusions = [np.array([[1 - up, down], [up, 1 - down]]) for up, down in reversed(flips)]
    inverse, kept = generate_tensored_inverse_confusion_matrix(3, confusions), [0, 1, 2, 4]
    up, down = np.transpose(flips)[:, None]
    np.testing.assert_allclose(readout_weights(up, down)[0], inverse[0, kept], atol=1e-12)


@pytest.mark.parametrize("feature_map", [zz_map(4, 1, "linear"), zz_map(4)], ids=["direct", "routed"])
def test_a_readout_error_on_one_qubit_lands_on_its_bit_and_is_corrected(store, feature_map):
    layout, clean = (99, 115, 114, 113), load_device("depolarizing:0")
    only_there = tuple(coupler for coupler in clean.couplers if set(coupler.qubits) <= set(layout))
    backend = Recording(
        with_qubit(replace(clean, couplers=only_there), 115, flip_to_one=0.2, flip_to_zero=0.1)
    )
    gram = measured(store, backend, feature_map, ROWS[:6], 200_000, mitigation="readout")
    job = backend.jobs[0]
    zeros_prepared = backend.fetch("", job)[-1].outcomes[0, 0, 1:] / job.shots
    assert zeros_prepared == pytest.approx(
        [0.2 * (qubit == 115) for qubit in job.pubs[0].tiles[0]], abs=0.005
    )
    assert gram.raw[0, 0] == pytest.approx(0.8, abs=0.005)
    np.testing.assert_allclose(gram.values, exact_gram(feature_map, ROWS[:6]), atol=0.008)


@pytest.mark.parametrize(("fit", "factory"), [("linear", LinearFactory), ("richardson", RichardsonFactory)])
def test_extrapolation_matches_mitiq_entry_by_entry_and_stays_finite_on_flat_values(fit, factory):
    values = np.array([[0.8, 0.5, 0.0], [0.6, 0.5, 0.0], [0.47, 0.5, 0.0]])
    found = extrapolated([Estimate(row, np.ones(3)) for row in values], (1, 3, 5), fit)
    np.testing.assert_allclose(
        found.values, [factory.extrapolate([1, 3, 5], list(e)) for e in values.T], atol=1e-12
    )


def test_close_scales_warn_of_their_variance_and_one_scale_is_refused():
    flat = [Estimate(np.zeros(1), np.ones(1))] * 4
    with pytest.warns(UserWarning, match="amplifies the variance"):
        assert extrapolated(flat, (1, 1.5, 2, 2.5), "richardson").variances > 500
    with pytest.raises(InputError, match="two different"):
        extrapolated(flat[:2], (3, 3), "linear")


def test_every_method_helps_and_none_buys_the_unfolded_counts_again(store):
    backend, feature_map = Recording(), zz_map(4, 2, "linear")

    def error(mitigation):
        gram = measured(store, backend, feature_map, ROWS, 50_000, tiles=1, mitigation=mitigation)
        return np.sqrt(np.mean((gram.values - exact_gram(feature_map, ROWS)) ** 2))

    raw, bought = error("none"), len(backend.jobs)
    assert error("readout") < raw
    assert error("rescale") < raw / 2
    assert len(backend.jobs) == bought
    assert error("readout,zne") < raw / 2
    assert {pub.fold for job in backend.jobs[bought:] for pub in job.pubs[:-1]} == {3}


@pytest.mark.parametrize("mitigation", ["rescale", "readout,rescale", "rescale,zne"])
def test_standard_errors_describe_the_scatter_of_new_rows(store, mitigation):
    feature_map, columns = zz_map(4, 1, "linear"), ROWS[::-1] + 0.1
    gram = measured(store, Recording(), feature_map, ROWS, 128, columns, mitigation=mitigation)
    z = (gram.values - exact_gram(feature_map, ROWS, columns)) / gram.errors
    assert z.std() == pytest.approx(1, abs=0.2)


def test_raw_values_and_the_count_of_clipped_ones_are_kept(store):
    nearly_constant = FeatureMap(1, 4, (Gate("rx", (0,), 0.05 * Angle.feature(0)),))
    gram = measured(store, Recording(), nearly_constant, ROWS, 32)
    assert gram.clipped == np.count_nonzero(gram.values > 1 + 1e-12) > 0
    counts = gram.raw[np.triu_indices(len(ROWS), 1)] * 32
    np.testing.assert_allclose(counts, counts.round())


@pytest.mark.parametrize(("scatter", "most_error"), [(0.0, 0.5), (0.02, 0.9), (0.15, 1.02)])
def test_pooling_diagonals_helps_where_calibration_holds_and_does_no_harm_elsewhere(scatter, most_error):
    rng, shots, errors = np.random.default_rng(0), 256, []
    for _ in range(200):
        predicted = rng.uniform(0.7, 0.95, 20)
        true = (0.8 * predicted + rng.normal(0, scatter, 20)).clip(0.05, 0.99)
        own = Estimate(rng.binomial(shots, true) / shots, true * (1 - true) / shots)
        errors.append([np.mean((each.values - true) ** 2) for each in (own, steadied(own, predicted))])
    alone, pooled = np.sqrt(np.mean(errors, axis=0))
    assert pooled < most_error * alone
