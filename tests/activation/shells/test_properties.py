"""Any sequence of activations, deactivations and edits leaves the user's variables as they made them."""

import os
import tempfile

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from conda_gpu_env.activation.preview import preview_activation
from conda_gpu_env.activation.variables import record
from tests.support.prefixes import Prefix, tf211, torch25
from tests.support.shells import Session, ours

TEXT = st.text("ab:/ \t\n'\"$*[]\\=é", max_size=6)
PIECE = TEXT.filter(lambda text: text and text == text.strip(": \t\n"))
NAMES = st.sampled_from(record.VARIABLES)
SEPARATORS = {"LD_LIBRARY_PATH": ":", "XLA_FLAGS": " "}
STEPS = st.one_of(
    st.tuples(st.just("activate"), st.integers(0, 2)),
    st.tuples(st.just("deactivate")),
    st.tuples(st.just("set"), NAMES, st.none() | TEXT | TEXT.map("--flag={}".format)),
    st.tuples(st.sampled_from(["prepend", "append"]), st.sampled_from(list(SEPARATORS)), PIECE),
)


@pytest.fixture(scope="module")
def prefixes(tmp_path_factory):
    folder = tmp_path_factory.mktemp("prefixes")
    jax = Prefix(folder / "with space").conda_cuda(headers=True).conda_cudnn("9.1.0").jax("0.4.35")  # It sets all five.
    return [str(prefix.hooks()) for prefix in (tf211(folder / "tf"), jax, torch25(folder / "torch"))]


def play(session, steps, prefixes):
    """Returns, for each step, the user's own variables, what record.py predicts, and what the shell will have."""
    own = {}
    predicted = {}
    results = []
    for verb, *arguments in [*steps, ("deactivate",)]:
        if verb == "activate":
            prefix = prefixes[arguments[0]]
            session.activate(prefix)
            predicted = record.undone(predicted)
            decision = preview_activation(prefix, {**os.environ, **predicted}).decision
            predicted = record.applied(predicted, decision.settings, prefix)
        elif verb == "deactivate":
            session.deactivate(prefixes[0], ["zz-gpu-env-hooks"])
            predicted = record.undone(predicted)
        else:
            name, text = arguments
            own, predicted = (edited(variables, verb, name, text) for variables in (own, predicted))
            session.set(**{name: predicted.get(name)})
        results.append((verb, own, predicted, session.look()))
    return results


def has_empty_entry(variables):
    """Whether LD_LIBRARY_PATH has an empty entry, which the loader takes for the working folder."""
    value = variables.get("LD_LIBRARY_PATH")
    return bool(value) and "" in value.split(":")


def edited(variables, verb, name, text):
    """The variables after the user has set one, or added text to its start or end."""
    if verb != "set":
        parts = [text, variables.get(name)] if verb == "prepend" else [variables.get(name), text]
        text = SEPARATORS[name].join(filter(None, parts))
    return {key: value for key, value in {**variables, name: text}.items() if value is not None}


@pytest.mark.parametrize("shell", ["bash", "zsh", "dash"])
@settings(max_examples=25, derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck))
@given(start=st.dictionaries(NAMES, TEXT | TEXT.map("--flag={}".format)), steps=st.lists(STEPS, min_size=4, max_size=9))
def test_the_users_variables_survive_and_python_agrees_with_the_shell(shell, prefixes, start, steps):
    with tempfile.TemporaryDirectory() as folder:
        session = Session(shell, folder)
        results = play(session, [*(("set", *item) for item in start.items()), *steps], prefixes)
        session.run()
    for verb, own, predicted, seen in results:
        assert ours(seen) == predicted
        if verb == "deactivate":
            assert ours(seen) == own
        if not has_empty_entry(own):
            assert not has_empty_entry(seen)
