"""What every kernel in `KERNELS` has to do."""

import json
from typing import get_args

import numpy as np
import pytest

from qkhw import InputError, QuantumKernel
from qkhw.devices import load_device
from qkhw.kernels import KERNELS, Gram, GramRequest, kernel_from_json, other_methods
from qkhw.maps import Angle, FeatureMap, Gate, zz_map
from qkhw.options import MITIGATIONS, KernelOptions, MeasureOptions
from qkhw.runs.executor import Executor
from qkhw.scheduler import Scheduler
from tests.circuits import followed_by, random_map
from tests.recording import Recording, executions, measured

MAP = followed_by(zz_map(3, 1, "linear"), *(Gate("rx", (at,), 0.5 * Angle.feature(at)) for at in range(3)))
ROWS, NEW = np.random.default_rng(0).uniform(2.7, 3.6, size=(2, 24, 3))


EVERY_METHOD = [each for kind in KERNELS.values() for each in (kind(), *other_methods(kind()))]
by_its_usual_method = pytest.mark.parametrize("kernel", [kind() for kind in KERNELS.values()], ids=KERNELS)


@pytest.fixture(params=EVERY_METHOD, ids=lambda kernel: type(kernel).__name__)
def kernel(request):
    return request.param


def exact(kernel, feature_map, rows, columns=None):
    return kernel.exact(GramRequest(kernel, feature_map, rows, columns)).values


def test_the_option_offers_every_kernel():
    assert set(get_args(KernelOptions.model_fields["kernel"].annotation)) == {*KERNELS, "best"}


def test_its_settings_are_options_and_survive_json(kernel):
    expectations = kernel.exact(GramRequest(kernel, MAP, ROWS)).expectations
    for variant in (kernel, kernel.settled(expectations, 2.0, np.array([0.5, 1, 1.5]))):
        again = kernel_from_json(json.loads(json.dumps(variant.to_json())))
        np.testing.assert_array_equal(exact(again, MAP, ROWS), exact(variant, MAP, ROWS))
    assert kernel.formula.isascii() and "\n" not in kernel.formula


def test_exact_matrices_are_kernels_and_simplifying_keeps_them(kernel):
    rng = np.random.default_rng(0)
    for _ in range(60):
        feature_map, rows = random_map(rng, rng.integers(1, 5), rng.integers(1, 16)), rng.normal(size=(6, 3))
        gram = exact(kernel, feature_map, rows)
        np.testing.assert_allclose(gram, gram.T, atol=1e-12)
        np.testing.assert_allclose(gram.diagonal(), 1, atol=1e-12)
        trained_on = gram if kernel.is_semidefinite else kernel.repaired(Gram.noiseless(gram)).matrix
        assert np.linalg.eigvalsh(trained_on).min() > -1e-10
        np.testing.assert_allclose(exact(kernel, feature_map, rows[:2], rows), gram[:2], atol=1e-10)
        np.testing.assert_allclose(exact(kernel, kernel.simplified(feature_map), rows), gram, atol=1e-10)


def test_a_canonical_form_never_joins_two_different_kernels(kernel):
    rng = np.random.default_rng(0)
    rows, seen = rng.normal(size=(4, 2)), {}
    for _ in range(600):
        feature_map = random_map(rng, 2, rng.integers(1, 6), 2, ("h", "cx", "cz", "rx", "ry", "rz"))
        gram = exact(kernel, feature_map, rows)
        np.testing.assert_allclose(gram, seen.setdefault(kernel.canonical(feature_map), gram), atol=1e-10)
    assert len(seen) < 550


def test_measuring_without_noise_gives_the_exact_matrix_for_any_map(kernel, store):
    rng, backend = np.random.default_rng(1), Recording("depolarizing:0")
    constant = FeatureMap(2, 3, (Gate("h", (1,)), Gate("ry", (0,), Angle.constant(0.3))))
    for feature_map in [constant, zz_map(3), *(random_map(rng, 4, 12) for _ in range(8))]:
        rows = rng.normal(size=(4, 3))[[0, 1, 2, 3, 1]]
        for columns in (None, rows[:2] + 0.1):
            gram = measured(store, backend, feature_map, rows, 100_000, columns, 2, "none", kernel)
            np.testing.assert_allclose(gram.values, exact(kernel, feature_map, rows, columns), atol=0.02)
            assert kernel.describes(feature_map, gram.expectations)
            assert gram.expectations is None or len(gram.expectations) == len(rows)


def test_each_of_its_mitigations_helps_and_the_others_are_refused(kernel, store):
    def error(mitigation):
        gram = measured(store, Recording(), MAP, ROWS, 100_000, mitigation=mitigation, kernel=kernel)
        return np.sqrt(np.mean((gram.values - exact(kernel, MAP, ROWS)) ** 2))

    for method in MITIGATIONS:
        if method in kernel.mitigations:
            assert error(method) < error("none"), method
        else:
            with pytest.raises(InputError, match="does not apply"):
                kernel.mitigation(MeasureOptions(mitigation=method))
    assert error(kernel.default_mitigation) < error("none")


def test_standard_errors_and_the_forecast_describe_the_scatter(kernel, store):
    mitigation, request = kernel.default_mitigation, GramRequest(kernel, MAP, NEW, ROWS)
    gram = measured(store, Recording(), MAP, NEW, 256, ROWS, mitigation=mitigation, kernel=kernel)
    scatter = np.sqrt(np.mean((gram.values - kernel.exact(request).values) ** 2))
    forecast = kernel.forecast(request, load_device("fake_fez"))
    for errors in (gram.errors, forecast.gram(256).errors):
        assert np.sqrt(np.mean(errors**2)) == pytest.approx(scatter, rel=0.3)
    np.testing.assert_array_equal(forecast.gram(256).values, forecast.gram(256).values)


def test_the_forecast_tells_the_error_of_a_heads_decisions(kernel, store):
    backend, weights = Recording("depolarizing:0"), np.random.default_rng(0).normal(size=(len(ROWS), 1))
    new = np.random.default_rng(1).uniform(2.7, 3.6, size=(300, 3))
    known = kernel.exact(GramRequest(kernel, MAP, ROWS)).expectations
    request = GramRequest(kernel, MAP, new, ROWS, 128, column_expectations=known)
    with Scheduler(store, backend) as scheduler:
        executor = Executor(scheduler, MeasureOptions(mitigation="none"), backend.device(), 0)
        (gram,) = executor.meter(store.runs.create("kernel", {}, "running")).grams("kernel", [request])
    found = np.mean(((gram.values - kernel.exact(request).values) @ weights) ** 2)
    told = kernel.forecast(request, backend.device()).squared_error(weights, 128)
    assert told.shape == (300, 1) and told.mean() == pytest.approx(found, rel=0.3)


def test_rows_that_barely_differ_need_more_shots(kernel):
    def needed(rows):
        return kernel.forecast(GramRequest(kernel, MAP, rows), load_device("fake_fez")).shots_needed()

    assert needed(ROWS) <= 256 and needed(3 + ROWS / 1000) > 4096


def test_a_deeper_circuit_keeps_less_signal_and_costs_more(kernel):
    device, deep = load_device("fake_fez"), zz_map(3, 4)
    assert 0 < kernel.survival(deep, device) < kernel.survival(MAP, device) < 1
    assert kernel.native_cost(deep, device).weighted > kernel.native_cost(MAP, device).weighted


def test_the_price_is_what_is_bought_and_nothing_is_bought_twice(kernel, store):
    backend = Recording()
    with Scheduler(store, backend) as scheduler:
        executor = Executor(scheduler, MeasureOptions(mitigation="none"), backend.device(), 0)
        price = executor.price(
            lambda meter: meter.grams("kernel", [GramRequest(kernel, MAP, ROWS, None, 64)])
        )
    first, again = (
        measured(store, backend, MAP, ROWS, 64, mitigation="none", kernel=kernel) for _ in range(2)
    )
    assert [executions(job) for job in backend.jobs] == [price.executions]
    np.testing.assert_array_equal(first.values, again.values)
    topped_up = measured(store, backend, MAP, ROWS, 96, mitigation="none", kernel=kernel)
    assert (topped_up.shots, 2 * backend.jobs[-1].shots) == (96, backend.jobs[0].shots)


def test_a_measured_training_matrix_is_made_semidefinite(kernel, store):
    gram = measured(store, Recording(), MAP, ROWS, 16, mitigation="none", kernel=kernel)
    public = QuantumKernel(MAP, kernel=kernel.name, shots=16).evaluate(ROWS)
    for matrix in (kernel.repaired(gram).matrix, public):
        assert np.linalg.eigvalsh(matrix).min() > -1e-10


@by_its_usual_method
def test_a_wide_chain_is_simulated_with_and_without_noise(kernel, store):
    chain, rows = zz_map(30, 1, "linear"), np.random.default_rng(0).normal(np.pi, 0.08, (5, 30))
    assert kernel.can_simulate(chain)
    gram = measured(store, Recording("depolarizing:0"), chain, rows, 100_000, None, 1, "none", kernel)
    expected = exact(kernel, chain, rows)
    assert np.ptp(expected) > 0.01
    np.testing.assert_allclose(gram.values, expected, atol=0.01)


@by_its_usual_method
@pytest.mark.slow(but="local")
def test_a_map_too_deep_to_simulate_is_refused_exactly_but_forecast_for_its_price(kernel):
    request = GramRequest(kernel, zz_map(30, 16, "linear"), np.random.default_rng(0).random((5, 30)))
    assert not kernel.can_simulate(request.feature_map)
    with pytest.raises(InputError, match="too deeply to simulate"):
        kernel.exact(request)
    assert np.isfinite(kernel.forecast(request, load_device("fake_fez")).gram(64).values).all()
