"""The model of a shell, held to what bash really does."""

import os
import subprocess
import sys

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from conda_gpu_env.observe.shell_text import Expander
from conda_gpu_env.observe.shell_words import Files, Unknown, WordExpander

FILES = Files(os.path.exists, lambda path: "", lambda module: sys.executable)


@settings(derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck))
@given(st.text("-=\"'\\ \nab$({}):+#~;"))
def test_any_text_is_read_as_a_script(text):
    assert next(Expander({}, FILES).follow(f"X={text}")).name == "X"


@pytest.mark.parametrize(
    "script",
    [
        "export X=$X:$P/lib/",
        'export X="${X:+$X:}${P}/lib"  # a comment',
        "X=${UNSET:-'a b'}:~/x; ",
        "export X=$(dirname $(dirname $P))/y",
        'Y=one\nif [ -n "$P" ]; then\n  export X=$Y\nelse\n  export X=two\nfi',
        'if [ -z "$P" ]; then\nX=one\nelif [[ ! -d /nowhere ]] ; then  # why\nX=two\nelse\nX=three\nfi',
        'if [ "$P" != /my/env ]\nthen\n  if [ -d / ]; then\n    X=one\n  fi\nelse\n  X="$X two"\nfi',
        'export X="a\\"b\\n"\'$c\'',
    ],
)
def test_scripts_are_followed_as_bash_would_run_them(script):
    variables = {"X": "/old", "P": "/my/env", "HOME": "/home/me", "PATH": os.defpath}
    expander = Expander(variables, FILES)
    assert all(step.understood for step in expander.follow(script))
    real = subprocess.run(["bash", "-c", f'{script}\nprintf %s "$X"'], env=variables, capture_output=True, text=True)
    assert expander.variables["X"] == real.stdout


@pytest.mark.parametrize("name", ["FULL", "EMPTY", "UNSET"])
@pytest.mark.parametrize("operator", ["-", ":-", "+", ":+"])
def test_a_default_or_an_alternative_expands_as_in_bash(name, operator):
    variables = {"FULL": "value", "EMPTY": ""}
    word = f'"${{{name}{operator}other $FULL}}"'
    real = subprocess.run(["bash", "-c", f"printf %s {word}"], env=variables, capture_output=True, text=True)
    assert WordExpander(variables, FILES).word(word) == real.stdout


@pytest.mark.parametrize("word", ["`pwd`", "$(pwd)", "${X#*:}", "$1", "'open", '"open', "${X", "a\\", "a && b"])
def test_a_word_that_only_a_shell_could_expand_is_unknown(word):
    with pytest.raises(Unknown):
        WordExpander({"X": "a:b"}, FILES).word(word)
