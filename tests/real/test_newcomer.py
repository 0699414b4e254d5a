"""A first hour, from the README alone: a clean home, a fresh clone, each way to install, and TensorFlow 2.11."""

import re
import shlex
import shutil
import subprocess
import sys

import pytest

from tests.real.scenarios import SCENARIOS, conda_create, read_scenarios, scratch_folder
from tests.real.test_scenarios import assert_works
from tests.real.user import User
from tests.support.tools import ROOT

pytestmark = pytest.mark.real

README = (ROOT / "README.md").read_text()
PYTORCH_SAMPLE, SAMPLE = re.findall(r"```console\n(.*?)```", README, re.DOTALL)
SET_UP, HOOKS_ALONE, COMMANDS = (
    [line.partition("#")[0].strip() for line in block.splitlines()]
    for block in re.findall(r"```sh\n(.*?)```", README, re.DOTALL)
)
SHOW_CHANNELS = "conda config --show channels"
LIST_BASE = 'ls "$(conda info --base)/conda-meta" | grep -c gpu-env || :'
LIST_GPUS = "python -c \"import tensorflow as tf; print(tf.config.list_physical_devices('GPU'))\""


class Newcomer(User):
    def __init__(self, folder, base_specs=()):
        """With `base_specs` there is a conda, and no micromamba."""
        self.base, self.clone = folder / "base", folder / "clone"
        if base_specs:
            conda_create(self.base, base_specs)
        super().__init__(SCENARIOS["tf211"], folder, self.base / "envs/tf")
        self.box.variables["MAMBA_ROOT_PREFIX"] = str(self.base)
        self.start = f'eval "$({shlex.quote(str(self.base))}/bin/conda shell.bash hook)"' if base_specs else ":"
        if base_specs:
            (self.box.home / "bin/micromamba").unlink()
        copy_checkout(self.clone)

    def types(self, command, code=0):
        """What the command prints on standard output. A framework gets no network."""
        script = f"{self.start} && cd {shlex.quote(str(self.clone))} && {command}"
        result = self.box.run(["bash", "-c", script], network="import tensorflow" not in command)
        assert result.returncode == code, f"{command}\n{result.stdout[-3000:]}{result.stderr[-3000:]}"
        return result.stdout


def commands_in(sample):
    """Each command of a sample, with the output that is shown for it."""
    return re.findall(r"^\$ (.*)\n([^$]*)", sample, re.MULTILINE)


def copy_checkout(folder):
    """With work that is not committed yet, as a repository of its own."""
    listing = subprocess.check_output(["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"], cwd=ROOT)
    for name in listing.decode().split("\0"):
        if (ROOT / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name)
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for words in (["init", "-q"], ["add", "."], ["commit", "-qm", "Copy"]):
        subprocess.run([*git, *words], cwd=folder, check=True)


@pytest.mark.parametrize("conda", ["newest", "23.11"])
def test_the_readme_with_conda(conda):
    from_checkout, install, uninstall, test = SET_UP
    assert f"\n{test}\n" in (ROOT / ".ci/run").read_text()  # which runs it
    with scratch_folder() as folder:
        user = Newcomer(folder, ["conda"] if conda == "newest" else [f"conda={conda}", "python=3.9"])
        if conda == "newest":
            (user.base / "conda-meta/frozen").write_text("{}")
        assert "Nothing was changed" in user.types(from_checkout, code=1)
        channels, packages = user.types(SHOW_CHANNELS), user.types(LIST_BASE)
        assert "as the last of conda's channels" in user.types(install)
        assert user.types(SHOW_CHANNELS) == f"{channels}  - {user.base.as_uri()}/share/conda-gpu-env/channel\n"
        for folder in ("conda_gpu_env", "output"):
            shutil.rmtree(user.clone / folder)
        for command, expected in commands_in(SAMPLE):
            assert user.types(command).replace(str(user.base), "/opt/conda") == expected
        assert_works(user, ["conda"])
        for command in COMMANDS:
            consent = {"undo": " --yes", "create": " --dry-run"}  # test_create.py has the real thing
            assert user.types(command + consent.get(command.split()[2], ""))

        # `undo` was among those commands, so the environment is broken again.
        user.types(f"{HOOKS_ALONE[0]} --yes")
        assert user.types(f"conda activate tf && {LIST_GPUS}") != "[]\n"
        user.types(uninstall)
        assert (user.types(SHOW_CHANNELS), user.types(LIST_BASE)) == (channels, packages)
        assert not (user.base / "share/conda-gpu-env").exists()
        user.types("conda install --yes -n tf six")  # the hooks' channel is gone, and that must not matter


@pytest.mark.parametrize("source", ["checkout", "wheel", "git"])
def test_with_micromamba_and_no_conda(source):
    with scratch_folder() as folder:
        user = Newcomer(folder)
        if source == "checkout":
            user.types(f"{SET_UP[0]} --yes")
        else:
            user.types(f"{shlex.quote(sys.executable)} -m venv ~/tool && ~/tool/bin/pip wheel --no-deps -w ~ .")
            user.types(f"~/tool/bin/pip install {'~/*.whl' if source == 'wheel' else 'git+' + user.clone.as_uri()}")
            shutil.rmtree(user.clone / "conda_gpu_env")
            user.types("~/tool/bin/gpu-env fix -n tf --yes")
        assert_works(user, ["micromamba"])


def test_the_readmes_pytorch_sample():
    (importing, error), (fixing, report) = commands_in(PYTORCH_SAMPLE)
    with scratch_folder() as folder:
        user = User(read_scenarios("packages.toml")["xformers-for-another-torch"], folder, folder / "base/envs/ml")
        user.box.variables["MAMBA_ROOT_PREFIX"] = str(folder / "base")

        def output_of(command, network=False):
            return user.box.run(command, network=network).stdout.replace(str(folder / "base"), "/opt/conda")

        assert output_of(["bash", "-c", importing.replace("conda activate ml && ", f"{user.prefix}/bin/")]) == error
        plugin = [sys.executable, "-I", ROOT / "devtools/run_checkout.py", "conda gpu-env"]
        assert output_of([*plugin, *fixing.split()[2:]], network=True) == report
