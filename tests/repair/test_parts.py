"""The parts of repair that need no installer."""

import subprocess

import pytest

from conda_gpu_env.cures import DisableScriptLine, InstallPackages
from conda_gpu_env.errors import GpuEnvError
from conda_gpu_env.installers.packages import Change, Package
from conda_gpu_env.repair import backup
from conda_gpu_env.repair.edits import without_lines
from conda_gpu_env.repair.guard import Refused, harmful_moves
from conda_gpu_env.repair.pinned import as_constraint
from conda_gpu_env.repair.pixi import manifest_change
from conda_gpu_env.repair.request import Request


@pytest.mark.parametrize(
    ("pin", "constraint"),
    [
        ("numpy 1.26.*", "numpy==1.26.*"),
        ("numpy=1.26", "numpy==1.26.*"),
        ("numpy ==1.26.4", "numpy==1.26.4"),
        ("numpy 1.26.4 py311_0", "numpy==1.26.4"),
        ("conda-forge::numpy==1.26.4=py311_0", "numpy==1.26.4"),
        ("numpy >=1.22,<2", "numpy<2,>=1.22"),
        ("numpy<=2", "numpy<=2"),
        ("numpy[version='>=2']", "numpy>=2"),
        ("conda-forge::numpy[version='>=1.22,<2', build=py*]", "numpy<2,>=1.22"),
        ("numpy", None),
        ("cuda12", None),
        ("numpy 1.24|1.26", None),
        ("pytorch * *cuda*", None),
    ],
)
def test_a_conda_pin_in_pips_words(pin, constraint):
    assert as_constraint(pin) == constraint


@pytest.mark.parametrize(
    ("installer", "spec", "entry"),
    [
        ("conda", "cudnn=8.1", 'cudnn = "8.1.*"'),
        ("conda", "cudnn >=8.9,<9", 'cudnn = ">=8.9,<9"'),
        ("conda", "cuda-nvcc-tools", 'cuda-nvcc-tools = "*"'),
        ("conda", "pytorch=2.5.1=*cuda*", 'pytorch = { version = "==2.5.1", build = "*cuda*" }'),
        ("conda", "pytorch * cuda*", 'pytorch = { version = "*", build = "cuda*" }'),
        ("pip", "jax[cuda12]==0.4.34", 'jax = { version = "==0.4.34", extras = ["cuda12"] }'),
    ],
)
def test_a_spec_in_a_pixi_manifest(tmp_path, installer, spec, entry):
    change = manifest_change(str(tmp_path), Request((InstallPackages(installer, (spec,)),)))
    assert entry in change.splitlines()


@pytest.mark.parametrize(
    ("old", "new", "moves", "objection"),
    [
        (("pip", "jaxlib", "0.4.30"), ("0.4.34",), "jax", None),
        (("pip", "jaxlib", "0.4.30"), ("0.4.34",), "torch", "change jaxlib"),
        (("pip", "torch", "2.5.1"), ("2.5.1+cpu",), "torch", "without GPU"),
        (("pip", "torch", "2.5.1+cu118"), ("2.5.1",), "torch", None),
        (("conda", "jaxlib", "0.4.30", "cuda120py311"), ("0.4.30", "py311_0"), "jax", "without GPU"),
        (("conda", "faiss", "1", "cuda120"), ("1", "cpu_0"), "", "without GPU"),
        (("conda", "python", "3.9.1", "0"), ("3.10.0", "0"), "", "change python"),
        (("conda", "python", "3.9.1", "0"), ("3.9.2", "0"), "", None),
    ],
)
def test_which_moves_are_harmful(old, new, moves, objection):
    request = Request((InstallPackages("pip", ("other",), moves_framework=moves),))
    found = list(harmful_moves([Change(Package(*old), Package(*old[:2], *new))], {"jaxlib", "torch"}, request))
    assert [objection in text for text in found] == [True] * bool(objection)


@pytest.mark.parametrize(
    ("script", "line"),
    [
        (b"if true; then\n  export BAD=1\nfi\necho ok$BAD\n", 2),
        (b"\xef\xbb\xbfexport BAD=1\r\necho ok$BAD", 1),
        (b"# caf\xe9\n\texport BAD=1\necho ok$BAD", 2),
    ],
)
def test_a_script_still_runs_without_its_line(script, line):
    edited = without_lines(script, [DisableScriptLine("a.sh", line, "export BAD=1")])
    assert subprocess.run(["sh"], input=edited, capture_output=True, check=True).stdout == b"ok\n"
    assert b"export BAD=1" in edited


@pytest.mark.parametrize(
    ("script", "line", "text"),
    [
        (b"export BAD=2\n", 1, "export BAD=1"),
        (b"export BAD=1\n", 9, "export BAD=1"),
        (b"export BAD=1 \\\n  MORE=2\n", 1, "export BAD=1 \\"),
        (b"export GOOD=1 \\\nBAD=2\n", 2, "BAD=2"),
        (b"if true; then export BAD=1\nfi\n", 1, "if true; then export BAD=1"),
    ],
)
def test_a_line_that_changed_or_does_not_stand_alone_is_refused(script, line, text):
    with pytest.raises(Refused):
        without_lines(script, [DisableScriptLine("a.sh", line, text)])


def test_a_link_that_became_a_folder_is_restored(tmp_path):
    prefix, copies = tmp_path / "env", str(tmp_path / "copies")
    (prefix / "real").mkdir(parents=True)
    (prefix / "real/file").write_text("old")
    (prefix / "nvvm").symlink_to("real")
    saved = backup.save(str(prefix), copies, ["nvvm"], ["nvvm/file"])
    (prefix / "nvvm").unlink()
    (prefix / "nvvm").mkdir()
    (prefix / "nvvm/file").write_text("new")
    for _ in range(2):
        backup.restore(str(prefix), copies, saved)
        assert (prefix / "nvvm").is_symlink()
        assert (prefix / "nvvm/file").read_text() == "old"


def test_a_path_that_leads_out_of_the_environment_is_refused(tmp_path):
    (tmp_path / "env").mkdir()
    (tmp_path / "env/share").symlink_to(tmp_path)
    with pytest.raises(GpuEnvError, match="outside the environment"):
        backup.save(str(tmp_path / "env"), str(tmp_path / "copies"), [], ["share/file"])
