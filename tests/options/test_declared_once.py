import copy
import pickle
import subprocess
import sys

import click
import pytest
from sklearn.base import clone
from sklearn.datasets import make_moons

from qkhw import InputError, QuantumKernelSVC
from qkhw.cli import cli
from qkhw.options import RunSpec, flag_of

X, y = make_moons(30, noise=0.1, random_state=0)


@pytest.mark.parametrize("command", ["run", "plan", "submit", "study"])
def test_every_declared_flag_is_offered_and_leaves_a_job_files_value_alone(command):
    offered = {each.name: each for each in cli.commands[command].get_params(click.Context(cli))}
    declared = [name for name, field in RunSpec.model_fields.items() if flag_of(field)]
    assert {"kernel", "gamma", "task", "shots"} <= set(declared) <= set(offered)
    given = cli.commands[command].make_context(command, ["shots"]).params
    assert all(given[name] is None for name in declared)


def test_the_estimator_has_the_options_with_their_defaults():
    parameters = QuantumKernelSVC().get_params()
    own = {"search": None, "backend": "exact", "options": None, "random_state": 0, "class_weight": "balanced"}
    assert {"kernel", "gamma", "twirling", "refit"} <= parameters.keys()
    assert (
        parameters
        == {name: field.default for name, field in RunSpec.model_fields.items() if name in parameters} | own
    )
    with pytest.raises(TypeError, match="kernal"):
        QuantumKernelSVC(kernal="projected")


def test_copies_and_forked_workers_spend_from_the_originals_account():
    original = QuantumKernelSVC("none", "fake_fez", feature_map="z", shots=16)
    code = (
        "import os; from sklearn.datasets import make_moons; from qkhw import QuantumKernelSVC as Model\n"
        "model = Model(backend='fake_fez', feature_map='z', shots=16, random_state=9)\n"
        "if not os.fork(): model.fit(*make_moons(20)); os._exit(0)\n"
        "os.wait(); assert model.total_usage().executions"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
    copies = [clone(original), copy.deepcopy(original), pickle.loads(pickle.dumps(original))]
    spent = [
        each.set_params(random_state=seed).fit(X, y).usage_.executions for seed, each in enumerate(copies)
    ]
    assert min(spent) > 0 and original.total_usage().executions == sum(spent)


def test_a_loaded_model_keeps_its_options_until_others_are_given(tmp_path):
    QuantumKernelSVC(feature_map="z", options={"max_age": "1d", "twirling": False}).fit(X, y).save(
        tmp_path / "m.json"
    )
    for parameters in ({}, {"options": {"twirling": True}}, {"twirling": True}):
        loaded = QuantumKernelSVC.load(tmp_path / "m.json", **parameters)
        loaded.predict(X)
        (options,) = (each.model.options for each in loaded._predictors.values())
        assert (options.max_age, options.twirling) == ("1d", bool(parameters))
    with pytest.warns(UserWarning, match="far outside"):
        loaded.set_params(options={"allow_unfamiliar": True}).predict(X + 100)


def test_a_key_that_became_a_parameter_still_works_in_options():
    def fitted(**parameters):
        return QuantumKernelSVC(feature_map="z", **parameters).fit(X, y)

    by_options = fitted(options={"refit": False, "kernel": "projected"})
    assert (by_options.predict_proba(X) == fitted(refit=False, kernel="projected").predict_proba(X)).all()
    assert by_options.kernel_["kernel"] == "projected"
    with pytest.raises(InputError, match="cannot do a regression"):
        fitted(options={"task": "regression"})


@pytest.mark.parametrize(
    ("words", "unwanted"), [(["--help"], "pydantic"), (["status"], "pydantic"), (["run", "--help"], "numpy")]
)
def test_quick_commands_import_little(qkhw, words, unwanted):
    qkhw("submit", "--feature-map", "z")
    code = f"import sys; from qkhw.cli import cli; cli({words}, standalone_mode=False)"
    code += f"; assert {unwanted!r} not in sys.modules"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True).returncode == 0
