"""Whole diagnoses: which faults show together, whom they blame, and what would cure them."""

import os
import subprocess

import pytest

from conda_gpu_env.activation.preview import preview_activation
from conda_gpu_env.activation.variables import record
from conda_gpu_env.checks import run
from conda_gpu_env.cures import DisableScriptLine, InstallHooks, InstallPackages, UnsetConfigVariable
from conda_gpu_env.diagnosis import rediagnoser
from conda_gpu_env.host.model import Host
from conda_gpu_env.target import Target
from tests.support.checking import findings_in, host_with
from tests.support.prefixes import Prefix, cudnn_files, library, system_toolkit, tf211, torch25, write

GUIDE = "export LD_LIBRARY_PATH=$LD_LIBRARY_PATH:$CONDA_PREFIX/lib/"


def ids(findings):
    return [finding.id for finding in findings]


def packages(findings):
    """Each install among the findings' cures, as its installer followed by its specs."""
    cures = [cure for finding in findings for cure in finding.cures]
    return {(cure.installer, *cure.specs) for cure in cures if isinstance(cure, InstallPackages)}


def shell_that_activated(prefix):
    """The variables that activating this environment adds to a shell."""
    settings = preview_activation(str(prefix), os.environ).decision.settings
    return record.applied({"CONDA_PREFIX": str(prefix)}, settings, str(prefix))


def test_independent_faults_all_show_with_their_paths(tmp_path):
    findings = findings_in(tf211(tmp_path, ptxas=False))
    assert ids(findings) == ["library-not-on-path", "libdevice-not-found", "ptxas-missing"]
    assert f"{tmp_path}/lib/libcudart.so.11.0 (cudatoolkit 11.2.2)" in findings[0].evidence
    assert f"{tmp_path}/lib/libdevice.10.bc" in findings[1].evidence[0]
    assert packages(findings) == {("pip", "nvidia-cuda-nvcc-cu11")}


def test_a_check_writes_nothing(tmp_path):
    prefix = tf211(tmp_path).hooks()
    before = sorted(tmp_path.rglob("*"))
    findings_in(prefix)
    assert sorted(tmp_path.rglob("*")) == before


def test_old_jaxlib_on_a_system_toolkit_without_cudnn(tmp_path, system_root):
    root = system_toolkit(system_root / "usr/local/cuda-11.1", "11.1")
    findings = findings_in(Prefix(tmp_path).jax("0.1.57+cuda111", major=None), LD_LIBRARY_PATH=root / "lib64")
    assert ids(findings) == ["cudnn-missing"]
    assert "cuDNN 8" in findings[0].summary
    ((installer, cudnn, toolkit),) = packages(findings)
    assert (installer, cudnn[:8], cudnn[-3:], toolkit) == ("conda", "cudnn>=8", ",<9", "cudatoolkit=11.1")


@pytest.mark.parametrize(("hooks", "severity"), [(False, "error"), (True, "note")])
def test_another_environments_view_is_named(tmp_path, hooks, severity):
    other = Prefix(tmp_path / "other").tensorflow("2.16.1", "12.3").wheels("12.3").fixed()
    shell = shell_that_activated(other)
    prefix = torch25(tmp_path / "env")
    (finding,) = findings_in(prefix.fixed() if hooks else prefix, **shell)
    assert (finding.id, finding.severity) == ("library-shadowed", severity)
    assert f"another environment, {other}," in finding.summary


def test_a_sound_environment_without_a_driver_gets_one_warning(tmp_path):
    (finding,) = findings_in(tf211(tmp_path).fixed(), Host("absent"))
    assert (finding.id, finding.severity) == ("no-driver", "warning")


def test_the_off_switch_counts(tmp_path):
    findings = findings_in(tf211(tmp_path).fixed(), GPU_ENV_HOOKS="off")
    assert findings[0].id == "library-not-on-path"
    assert all("unset GPU_ENV_HOOKS" in finding.remedy and not finding.cures for finding in findings)


def test_a_script_line_is_counted_blamed_and_cured(tmp_path):
    findings = findings_in(tf211(tmp_path).script(f"# mine\r\n{GUIDE}\r\n"))
    assert "library-not-on-path" not in ids(findings)
    line = DisableScriptLine(f"{tmp_path}/etc/conda/activate.d/env_vars.sh", 2, GUIDE)
    assert findings[-1].cures == (line, InstallHooks())


def test_a_line_that_also_serves_something_else_is_not_disabled(tmp_path):
    (finding,) = findings_in(tf211(tmp_path).fixed().script(f"{GUIDE}:/usr"))
    assert (finding.id, finding.cures) == ("env-lib-on-path", ())


def test_a_packages_own_script_is_not_edited(tmp_path):
    prefix = tf211(tmp_path).conda_record("tool", "1", files=["etc/conda/activate.d/tool.sh"]).script(GUIDE, "tool.sh")
    assert findings_in(prefix.fixed())[0].cures == ()


def test_the_guides_way_of_finding_a_wheel_is_understood(tmp_path):
    prefix = Prefix(tmp_path).tensorflow("2.12.0", "11.8").cudatoolkit("11.8").wheels("11.8", "8.6.0", only=[])
    write(prefix.site / "nvidia/cudnn/__init__.py")
    locate = 'CUDNN_PATH=$(dirname $(python -c "import nvidia.cudnn;print(nvidia.cudnn.__file__)"))'
    assert "library-not-on-path" not in ids(findings_in(prefix.script(f"{locate}\n{GUIDE}:$CUDNN_PATH/lib\n")))


def test_a_script_is_never_run_and_doubt_is_admitted(tmp_path):
    script = f"export LD_LIBRARY_PATH=$(touch {tmp_path}/ran)\n"
    findings = findings_in(Prefix(tmp_path).tensorflow("2.16.1", "12.3").wheels().nvcc_wheel("12.3").script(script))
    assert [(item.id, item.severity) for item in findings] == [
        ("library-not-on-path", "warning"),
        ("check-skipped", "note"),
    ]
    assert not (tmp_path / "ran").exists()


def test_a_config_variable_is_counted_and_cured(tmp_path):
    (finding,) = findings_in(tf211(tmp_path).fixed().config_vars(LD_LIBRARY_PATH=f"{tmp_path}/lib"))
    assert finding.cures == (UnsetConfigVariable("LD_LIBRARY_PATH"),)


def test_a_profile_is_pointed_at_and_left_alone(tmp_path):
    profile = write(os.path.expanduser("~/.bashrc"), f"alias l=ls\nexport LD_LIBRARY_PATH={tmp_path}/lib\n")
    (finding,) = findings_in(tf211(tmp_path).fixed(), LD_LIBRARY_PATH=tmp_path / "lib")
    assert f"line 2 of {profile}" in finding.remedy
    assert finding.cures == ()


def test_a_second_check_from_the_active_shell_forgets_a_disabled_line(tmp_path):
    prefix = tf211(tmp_path).fixed().script(GUIDE)
    shell = {**os.environ, "CONDA_PREFIX": str(prefix), "LD_LIBRARY_PATH": f":{prefix}/lib/"}
    again = rediagnoser(Target(str(prefix)), host_with(), shell, require_gpu=False)
    assert "env-lib-on-path" in ids(again().findings)
    prefix.script(f"true # {GUIDE}")
    assert again().findings == []


def test_no_package_is_chosen_for_a_build_that_must_go(tmp_path):
    prefix = Prefix(tmp_path, version="3.11").torch().wheels("12.4", None)
    findings = findings_in(prefix, host_with(driver="470.82.01"))
    assert ids(findings) == ["driver-too-old", "cudnn-missing"]
    assert packages(findings) == {("pip", "torch==2.5.1+cu118")}


def test_wheels_are_not_added_where_they_would_overwrite_another_frameworks(tmp_path):
    findings = findings_in(torch25(tmp_path).tensorflow().nvcc_wheel().fixed())
    assert {installer for installer, *_ in packages(findings)} == {"conda"}


def test_a_cudnn_that_another_framework_pins_is_not_replaced(tmp_path):
    (finding,) = findings_in(torch25(tmp_path).tensorflow("2.16.1", "12.3").nvcc_wheel("12.4").fixed())
    assert (finding.id, finding.cures) == ("cudnn-version-mismatch", ())
    assert "pins tensorflow torch" in finding.remedy


def test_a_venv_on_a_conda_environment_has_that_ones_cuda(tmp_path):
    base = Prefix(tmp_path / "base").cudatoolkit().conda_cudnn()
    venv = Prefix(tmp_path / "venv").tensorflow().nvcc_wheel()
    subprocess.run(["rm", "-r", venv.path / "conda-meta"], check=True)
    write(venv.path / "pyvenv.cfg", f"home = {base}/bin\n")
    assert findings_in(venv)[0].evidence[0].startswith(f"{base}/lib/libcudart")
    assert findings_in(venv.fixed()) == []


def test_a_check_that_breaks_is_reported_and_the_rest_run(tmp_path, monkeypatch):
    def broken(subject):
        raise KeyError("surprise")

    monkeypatch.setattr(run, "_GPU_BUILD_CHECKS", (broken, *run._GPU_BUILD_CHECKS))
    assert ids(findings_in(tf211(tmp_path, ptxas=False).fixed())) == ["ptxas-missing", "check-skipped"]


def test_another_active_environment_lends_nothing(tmp_path):
    other = tf211(tmp_path / "other").fixed()
    shell = shell_that_activated(other)
    prefix = tf211(tmp_path / "env", ptxas=False)
    assert ids(findings_in(prefix, **shell)) == [*ids(findings_in(prefix)), "library-shadowed"]


def test_a_deleted_part_is_installed_again(tmp_path):
    prefix = tf211(tmp_path).conda_record("cudnn", "8.1.0.77", files=["lib/libcudnn.so.8"])
    for path in tmp_path.glob("lib/libcudnn.so*"):
        path.unlink()
    (finding,) = findings_in(prefix.fixed())
    assert finding.cures == (InstallPackages("conda", ("cudnn=8.1.0.77",), reinstall=True),)


def test_a_package_in_the_users_site_gets_a_step_and_no_cure(tmp_path):
    prefix = tf211(tmp_path / "env").distribution("numpy", "1.26.4").fixed()
    prefix.distribution("numpy", "2.0.2", site=tmp_path / "user" / prefix.site.relative_to(prefix.path))
    finding = findings_in(prefix, PYTHONUSERBASE=tmp_path / "user")[0]
    assert (finding.id, finding.cures) == ("dependency-too-new", ())
    assert "PYTHONNOUSERSITE=1" in finding.remedy


def test_a_refused_cudnn_does_not_displace_the_users(tmp_path):
    prefix = Prefix(tmp_path / "env").cudatoolkit().conda_cudnn("8.0.5").tensorflow().nvcc_wheel().fixed()
    assert ids(findings_in(prefix)) == ["cudnn-version-mismatch"]
    assert findings_in(prefix, LD_LIBRARY_PATH=cudnn_files(tmp_path / "cudnn", "8.6.0")[0].parent) == []


def test_the_hooks_cure_an_old_libstdcxx_where_the_environment_has_a_new_one(tmp_path):
    prefix = torch25(tmp_path / "env")
    old = library(tmp_path / "old/libstdc++.so.6", versions=["GLIBCXX_3.4.19"])
    library(prefix.path / "lib/libstdc++.so.6", versions=["GLIBCXX_3.4.30"])
    uses = {"needed": ["libstdc++.so.6@GLIBCXX_3.4.29"], "code": "extern int present; int *use = &present;"}
    library(prefix.site / "torch/lib/libtorch_cuda.so", runpath="$ORIGIN", **uses)
    assert [finding.cures for finding in findings_in(prefix, LD_LIBRARY_PATH=old.parent)] == [(InstallHooks(),)]
    assert findings_in(prefix.fixed(), LD_LIBRARY_PATH=old.parent) == []


def cpu_verdict(prefix):
    """Each finding as its id, its severity, and whether it has a cure."""
    return [(finding.id, finding.severity, bool(finding.cures)) for finding in findings_in(prefix)]


def test_plain_numba_excuses_no_cpu_build_and_is_not_implied_by_cublas(tmp_path):
    prefix = Prefix(tmp_path / "one").torch(cuda=None).cudatoolkit().distribution("numba", "0.60.0")
    assert ("cpu-build", "error", True) in cpu_verdict(prefix)
    assert findings_in(Prefix(tmp_path / "two").conda_cuda().distribution("numba", "0.60.0")) == []


def test_a_cpu_build_that_another_package_asked_for_is_a_note(tmp_path):
    prefix = Prefix(tmp_path).distribution("onnxruntime", "1.19.2")
    assert cpu_verdict(prefix) == [("cpu-build", "error", True)]
    assert cpu_verdict(prefix.distribution("store", "1", ["onnxruntime>=1.14"])) == [("cpu-build", "note", False)]


def test_a_cpu_build_newer_than_the_table_is_not_taken_back(tmp_path):
    prefix = Prefix(tmp_path).torch("2.99.0", cuda=None)
    assert cpu_verdict(prefix) == [("cpu-build", "error", False), ("not-verified", "note", False)]


def test_a_ptxas_that_the_hooks_would_put_first_is_replaced_in_the_same_plan(tmp_path, system_root):
    system_toolkit(system_root / "usr/local/cuda", "12.9")
    prefix = Prefix(tmp_path).jax().wheels("12.6", "9.8.0").conda_cuda("12.4", only=["nvrtc"])
    (finding,) = findings_in(prefix, host_with((12, 0)))
    assert (finding.id, finding.severity) == ("ptxas-too-old", "warning")
    assert InstallHooks() in finding.cures and packages([finding])
