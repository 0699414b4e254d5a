"""Every command that a finding, a page or a signature can print is whole, and is accepted where it is read."""

import ast
import contextlib
import io
import re
import shlex
import subprocess
from types import SimpleNamespace

import pytest
from conda.cli.conda_argparse import generate_parser
from conda.models.match_spec import MatchSpec
from packaging.requirements import Requirement

from conda_gpu_env.cli.main import main, parse_call
from conda_gpu_env.logs import advice
from conda_gpu_env.logs.reason import findings_from
from conda_gpu_env.logs.scan import Hit
from conda_gpu_env.logs.signatures import load_catalogue
from conda_gpu_env.pages import load_pages
from conda_gpu_env.table import LISTED_FRAMEWORKS
from conda_gpu_env.target import Target
from tests.checks.cases import CASES, builds, libraries, packages, setup  # noqa: F401 - they register their cases
from tests.support.tools import ROOT

HOST = ("--driver", "580.95.05", "--gpu", "8.0")
# A command is in backticks, or follows a colon; it ends with its line, a closing bracket, or the gap before a remark.
PROGRAMS = r"(?:gpu-env|pip|python -m pip|conda|sudo|export|unset|echo|dpkg|wsl|nvidia-smi|patchelf)"
COMMAND = re.compile(
    rf"`({PROGRAMS} [^`]*)`|(?:[Rr]un:|: ) ?({PROGRAMS}(?![\w']).*?)(?= {{5}}|\)?$)|\b(gpu-env .*?)(?= {{5}}|$)",
    re.MULTILINE,
)
PLACEHOLDER = re.compile(r"\b(?:NAME|VERSION|FRAMEWORK|FILE|PACKAGE|SPEC|ID)\b|\.\.\.|<[a-z]+>|(?<!\$)\{\w*\}")
ENVIRONMENT_COMMANDS = ("check", "fix", "status", "undo")
SIGNATURES = {signature.name: signature for signature in load_catalogue().signatures}
LOG_LINES = {
    "unknown": ["an error", *(f"an error of {name}" for name in (*LISTED_FRAMEWORKS, "numba", "XLA"))],
    "linux": [
        f"/opt/envs/a/lib/python3.11/site-packages/{name}/a.so" for name in (*LISTED_FRAMEWORKS, "numba", "novel")
    ],
    "windows": [rf"C:\a\Lib\site-packages\{name}\a.dll" for name in (*LISTED_FRAMEWORKS, "numba", "novel")],
}


def commands_in(text):
    return ["".join(groups) for groups in COMMAND.findall(text)]


def our_commands(text):
    return [shlex.split(command)[1] for command in commands_in(text) if command.startswith("gpu-env ")]


def assert_runs(command):
    """Our `pins` is run. Any other command is given to its own parser, or else to the shell's."""
    assert not PLACEHOLDER.search(command), command
    assert not command.endswith((".", ",")), command
    subprocess.run(["sh", "-n", "-c", command], check=True)
    for part in command.split(" && "):
        program, *arguments = shlex.split(part.removeprefix("python -m "))
        if program == "gpu-env" and arguments[0] == "pins":
            with contextlib.redirect_stdout(io.StringIO()):
                assert main([*arguments, *HOST]) == 0, command
        elif program == "gpu-env":
            parse_call(arguments, program)
        elif program == "pip":
            wanted = [word for word in arguments[1:] if not word.startswith("-")]
            assert [Requirement(word) for word in wanted], command
        elif program == "conda" and arguments[0] == "install":
            assert [MatchSpec(word) for word in generate_parser().parse_args(arguments).packages], command


def findings_of_every_signature(log, **diagnosed):
    """Each signature, alone and with each clue that changes its causes, on each line of this kind of log."""
    for signature in SIGNATURES.values():
        clues = [SIGNATURES[name] for name, _ in signature.conditions if name in SIGNATURES]
        if log == "windows":
            clues = [clue for clue in clues if clue.name != "wsl"]
        for line in LOG_LINES[log]:
            for others in ([], *([Hit(clue, "a clue", {})] for clue in clues)):
                yield from findings_from([Hit(signature, line, {}), *others], **diagnosed)


@pytest.mark.parametrize(
    "text",
    [
        "Run: gpu-env pins FRAMEWORK",
        "Run: gpu-env pins numba",
        "See `gpu-env pins`.",
        "Run: gpu-env fix --no-such-option",
        "Run: conda install gxx=VERSION",
        "Run: pip install --no-deps",
        "Run: export PATH='/a",
    ],
)
def test_bad_advice_is_caught(text):
    (command,) = commands_in(text)
    with pytest.raises(Exception):  # noqa: B017 - each parser has an exception of its own
        assert_runs(command)


@pytest.mark.parametrize("log", LOG_LINES)
@pytest.mark.parametrize("reader", ["linux", "win32", "darwin"])
def test_advice_on_a_log(monkeypatch, log, reader):
    monkeypatch.setattr(advice, "sys", SimpleNamespace(platform=reader))
    monkeypatch.setattr(advice, "this_platform", lambda: "win-64" if reader == "win32" else "linux-64")
    remedies = {finding.remedy for finding in findings_of_every_signature(log)}
    commands = {command for remedy in remedies for command in commands_in(remedy)}
    assert len(commands) > 10
    for command in commands:
        assert_runs(command)
    about_environments = {name for remedy in remedies for name in our_commands(remedy)} & {*ENVIRONMENT_COMMANDS}
    could_be_the_readers = {"linux": log != "windows", "win32": log in ("windows", "unknown"), "darwin": False}
    assert bool(about_environments) == could_be_the_readers[reader]
    assert reader == "linux" or not any("--build" in remedy for remedy in remedies)


def test_fix_is_never_advised_where_the_environment_showed_nothing_to_cure():
    findings = findings_of_every_signature("linux", target=Target("/envs/a", "-n a"))
    assert {name for finding in findings for name in our_commands(finding.remedy)} == {"pins"}


def test_fix_is_never_advised_for_a_fault_that_has_no_check():
    unchecked = [signature for signature in SIGNATURES.values() if signature.unchecked]
    findings = [finding for each in unchecked for finding in findings_from([Hit(each, "an error of torch", {})])]
    assert findings
    assert not [finding for finding in findings if our_commands(finding.remedy)]


def test_advice_on_the_pages():
    texts = [text for page in load_pages().values() for text in (page.cause, page.cure, page.remedy)]
    commands = {command for text in texts for command in commands_in(text)}
    assert len(commands) > 5
    for command in commands:
        assert_runs(command)


@pytest.mark.parametrize(("finding_id", "severity", "scenario"), CASES)
def test_advice_on_an_environment(tmp_path, finding_id, severity, scenario):
    for finding in scenario(tmp_path, True):
        for command in commands_in(finding.remedy):
            assert_runs(command)
        # A toolchain is installed only on request, so a plain fix has no cure for a finding that advises one.
        advises_plain_fix = "fix" in our_commands(finding.remedy) and "fix --build" not in finding.remedy
        assert advises_plain_fix == bool(finding.cures)


def test_no_message_in_the_source_has_a_command_with_a_placeholder():
    """This reaches the findings that no case triggers, such as those of hosts and files."""
    messages = []
    for path in (ROOT / "conda_gpu_env").rglob("*.py"):
        nodes = list(ast.walk(ast.parse(path.read_text())))
        docstrings = {id(node.value) for node in nodes if isinstance(node, ast.Expr)}
        skipped = docstrings | {id(part) for node in nodes if isinstance(node, ast.JoinedStr) for part in node.values}
        for node in nodes:
            if isinstance(node, ast.JoinedStr):
                messages.append("".join(map(_filled_in, node.values)))
            elif isinstance(node, ast.Constant) and isinstance(node.value, str) and id(node) not in skipped:
                messages.append(node.value)
    commands = [command for message in messages for command in re.findall(r"[Rr]un: (.+?)(?: {5}|$)", message)]
    assert len(commands) > 10
    for command in commands:
        assert not PLACEHOLDER.search(command), command
        subprocess.run(["sh", "-n", "-c", command], check=True)


def _filled_in(part):
    return part.value if isinstance(part, ast.Constant) else "value"
