"""A rebuild reads only the packages that have changed."""

import os
import re
import subprocess

import pytest

from conda_gpu_env.activation.engine import refresh
from conda_gpu_env.activation.packages.environment import Environment
from conda_gpu_env.activation.survey import Survey
from tests.support.prefixes import library, torch25, write
from tests.support.shells import sourced
from tests.support.tools import tool


def add_wheel(prefix, name, needed=()):
    binary = library(prefix.site / name / "_core.so", needed=needed)
    return prefix.distribution(name, "1.0", files=[binary, write(prefix.site / name / "__init__.py")])


def traced_activation(prefix, trace):
    variables, _ = sourced(prefix, [tool("strace"), "-f", "-qq", "-e", "trace=%file", "-o", trace])
    return variables, trace.read_text()


def test_only_the_new_wheel_is_opened(tmp_path):
    prefix = torch25(tmp_path / "env").hooks()
    for number in range(30):
        add_wheel(prefix, f"wheel{number}")
    assert "LD_LIBRARY_PATH" not in sourced(prefix)[0]
    variables, trace = traced_activation(add_wheel(prefix, "wheel30", ["libcublas.so.12"]), tmp_path / "trace")
    assert "LD_LIBRARY_PATH" in variables
    assert set(re.findall(r"open\w*\(.*/(wheel\d+)", trace)) == {"wheel30"}
    assert len(re.findall(r"/wheel7\b", trace)) == 1


def test_check_gets_what_activation_learnt_and_writes_nothing(tmp_path):
    prefix = add_wheel(torch25(tmp_path), "speech", ["libcublas.so.12"])
    assert [consumer.name for consumer in Survey(Environment.at(prefix)).consumers] == ["speech"]
    assert not (prefix.path / "var").exists()
    refresh(str(prefix), os.environ)
    binary = prefix.site / "speech/_core.so"
    before = binary.stat()
    binary.write_bytes(bytes(before.st_size))  # Only the cache can still know what it needed.
    os.utime(binary, ns=(before.st_atime_ns, before.st_mtime_ns))
    survey = Survey(Environment.at(prefix))
    wanted = survey.contents(survey.environment.distributions["speech"]).wanted
    assert wanted == (("speech/_core.so", ("libcublas.so.12",)),)


@pytest.mark.parametrize("change", ["reinstalled", "patched in place"])
def test_a_changed_package_is_read_again(tmp_path, change):
    prefix = add_wheel(torch25(tmp_path), "speech", ["libcublas.so.12"])
    refresh(str(prefix), os.environ)
    if change == "reinstalled":
        add_wheel(prefix, "speech", ["libcudnn.so.9"])
    else:
        library(prefix.site / "speech/_core.so", needed=["libcudnn.so.9"])
    assert [consumer.sonames for consumer in Survey(Environment.at(prefix)).consumers] == [("libcudnn.so.9",)]


def test_a_removed_package_is_forgotten_and_a_users_own_stays_private(tmp_path):
    prefix = add_wheel(torch25(tmp_path / "env"), "speech")
    prefix.distribution("private", "1.0", site=tmp_path / "user" / prefix.site.relative_to(prefix.path))
    variables = {**os.environ, "PYTHONUSERBASE": str(tmp_path / "user")}
    cache = prefix.path / "var/gpu-env/packages-2"
    refresh(str(prefix), variables)
    assert "speech" in cache.read_text() and "private" not in cache.read_text()
    subprocess.run(["rm", "-r", *prefix.site.glob("speech*")], check=True)
    refresh(str(prefix), variables)
    assert "speech" not in cache.read_text()
