import os
import subprocess
import sys

import pytest

from conda_gpu_env.errors import InputError
from conda_gpu_env.table import Architectures, KnownFault, load_table
from conda_gpu_env.table.fit import driver_runs, gpu_fit, ptxas_knows
from tests.support.pins import TABLE


def test_sonames_in_both_directions():
    assert TABLE.soname("cusolver", (11, 0)) == "libcusolver.so.10"
    assert TABLE.soname("cusolver", (11, 2)) == "libcusolver.so.11"
    assert TABLE.soname("nvjitlink", (11, 8)) is None
    assert {cuda[0] for cuda in TABLE.cudas_with("libcusparse.so.12")} == {12, 13}


@pytest.mark.parametrize(
    ("driver", "cuda"), [("535.104.05", (12, 2)), ("470", (11, 4)), ("565.57", (12, 6)), ("300", None)]
)
def test_newest_cuda_of_a_driver(driver, cuda):
    assert TABLE.newest_cuda(driver) == cuda


@pytest.mark.parametrize(
    ("cuda", "driver", "runs"),
    [
        ((12, 9), "525.60.13", True),
        ((12, 0), "525.53", False),
        ((12, 0), "525", True),
        ((10, 2), "418.39", False),
        ((13, 9), "580.65.06", True),
        ((14, 0), "620", None),
    ],
)
def test_driver_floors(cuda, driver, runs):
    assert driver_runs(TABLE, cuda, driver) is runs


@pytest.mark.parametrize(
    ("built", "gpu", "driver_cuda", "fit"),
    [
        ("sm_80", (8, 9), None, "binary"),
        ("sm_86", (8, 0), None, "gpu-too-old"),
        ("7.0 8.6", (9, 0), None, "gpu-too-new"),
        ("sm_70 compute_80", (9, 0), (12, 4), "ptx"),
        ("7.0 8.0+PTX", (9, 0), (12, 2), "ptx-newer-than-driver"),
        ("", (3, 7), None, "gpu-too-old"),
        ("", (8, 0), None, "unknown"),
    ],
)
def test_gpu_fit(built, gpu, driver_cuda, fit):
    assert gpu_fit(TABLE, (12, 4), Architectures.parse(built.split()), gpu, driver_cuda) == fit


def test_ptxas_and_cudnn_limits():
    assert [ptxas_knows(TABLE, cuda, (8, 9)) for cuda in ((11, 2), (11, 8), (14, 0))] == [False, True, None]
    assert [TABLE.cudnn_cap(gpu) for gpu in ((3, 7), (7, 0), (7, 5))] == [(9, 0), (9, 11), None]
    assert [TABLE.cudnn_min_capability(cudnn) for cudnn in ((9,), (9, 10, 2), (9, 11))] == [(5, 0), (5, 0), (7, 5)]


@pytest.mark.parametrize(
    ("name", "capability"),
    [
        ("rtx4090", (8, 9)),
        ("1080ti", (6, 1)),
        ("NVIDIA A100-SXM4-80GB", (8, 0)),
        ("Tesla V100S-PCIE-32GB", (7, 0)),
        ("NVIDIA A10G", (8, 6)),
        ("a6000", (8, 6)),
        ("Quadro RTX 6000", (7, 5)),
        ("NVIDIA RTX 6000 Ada Generation", (8, 9)),
        ("NVIDIA GeForce RTX 3050 Ti Laptop GPU", (8, 6)),
        ("GeForce GTX 960M", (5, 0)),
        ("rtx8000", (7, 5)),
        ("quadrortx6000", (7, 5)),
        ("rtx6000ada", (8, 9)),
        ("rtx_2080_ti", (7, 5)),
        ("titanx", (6, 1)),
        ("gtxtitanx", (5, 2)),
        ("titanxp", (6, 1)),
        ("titanv", (7, 0)),
        ("titanrtx", (7, 5)),
        ("nvidia_a100_3g.20gb", (8, 0)),
        ("RTX PRO 6000", (12, 0)),
        ("rtxpro6000", (12, 0)),
        ("NVIDIA RTX PRO 1000 Blackwell Generation Laptop GPU", (12, 0)),
        ("NVIDIA RTX 500 Ada Generation Laptop GPU", (8, 9)),
        ("NVIDIA RTX 3000 Ada Generation Laptop GPU", (8, 9)),
        ("NVIDIA RTX 3500 Ada Generation Laptop GPU", (8, 9)),
        ("Orin (nvgpu)", (8, 7)),
        ("Jetson Orin NX", (8, 7)),
        ("orin nano", (8, 7)),
        ("Xavier", (7, 2)),
        ("NVIDIA Thor", (11, 0)),
        ("titan", None),
        ("RTX 8000 Ada", None),
        ("RTX 6000", None),
        ("RTX 9090", None),
        ("Radeon RX 7900", None),
        ("", None),
    ],
)
def test_gpu_names(name, capability):
    assert TABLE.capability(name) == capability


def test_the_row_of_an_installed_release():
    assert TABLE.build("torch", "1.10.0").cuda == (10, 2)
    assert TABLE.build("torch", "2.7.1+cu128", (12, 8)).architectures.ptx == ((12, 0),)
    assert dict(TABLE.build("torch", "2.7.1").companions)["torchvision"] == "==0.22.1"
    assert TABLE.build("torch", "2.5.1", (12, 6), "conda").variant == "cuda126"
    assert TABLE.build("jax", "0.1.57", (11, 0)).cuda == (11, 0)
    assert TABLE.build("jax", "0.10.2", (13, 0)).cudnn == (9, 12)
    assert TABLE.build("tensorflow", "2.11.1").caps == {"numpy": "<2"}
    assert [fault.hooks_cure for fault in TABLE.build("tensorflow", "2.16.1").faults] == [True]
    assert TABLE.build("tensorflow", "2.15.0.post1").faults == ()


def test_a_newer_release_is_not_guessed_at():
    assert TABLE.build("torch", "3.0.0") is None
    assert TABLE.is_newer("torch", "3.0.0")
    assert not TABLE.is_newer("torch", "1.2.0")


def test_loading_imports_nothing_heavy():
    script = "import sys, conda_gpu_env.table as t; t.load_table().build('jax', '0.6.2'); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert not {"packaging", "ruamel.yaml"} & set(loaded)


def test_a_user_outranks_the_site_which_outranks_us(tmp_path, monkeypatch):
    for variable, text in (("XDG_CONFIG_DIRS", "Z900,9.0\nT4,8.0\n"), ("XDG_CONFIG_HOME", "t4,8.6\n")):
        monkeypatch.setenv(variable, str(tmp_path / variable))
        os.makedirs(tmp_path / variable / "conda-gpu-env/table")
        (tmp_path / variable / "conda-gpu-env/table/gpus.csv").write_text("name,capability\n" + text)
    assert [load_table().capability(name) for name in ("Z900", "T4", "A100")] == [(9, 0), (8, 6), (8, 0)]


def test_an_override_is_found_with_no_xdg_variable(tmp_path, monkeypatch):
    monkeypatch.delenv("XDG_CONFIG_HOME", raising=False)
    monkeypatch.delenv("XDG_CONFIG_DIRS", raising=False)
    monkeypatch.setenv("HOME", str(tmp_path))
    assert load_table().capability("T4") == (7, 5)
    os.makedirs(tmp_path / ".config/conda-gpu-env/table")
    (tmp_path / ".config/conda-gpu-env/table/gpus.csv").write_text("name,capability\nT4,8.0\n")
    assert load_table().capability("T4") == (8, 0)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_an_override_from_a_spreadsheet_changes_only_its_columns(tmp_path, encoding):
    (tmp_path / "torch.csv").write_bytes(
        "First;Variant;index_url\r\n\r\n2.7;cu128;https://a.example/\r\n".encode(encoding)
    )
    build = load_table([str(tmp_path)]).build("torch", "2.7.1", (12, 8))
    assert (build.index_url, build.cudnn) == ("https://a.example/", (9, 7, 1, 26))


def faults_in_released_columns(folder, row):
    """The table under a faults.csv with the columns of release 0.1.0, which had no `beside` and no `unless`."""
    header = "# format 1\nframework,first,last,python,extra,hooks_cure,summary,evidence,source\n"
    (folder / "faults.csv").write_text(f"{header}{row}\n")
    return load_table([str(folder)])


def test_an_older_override_of_a_fault_keeps_the_shipped_conditions(tmp_path):
    table = faults_in_released_columns(tmp_path, "jax,0.4.35,0.4.35,,,no,it fails here,primary,our-site")
    [shipped] = TABLE.faults("jax", "0.4.35")
    assert shipped.beside and shipped.unless
    assert table.faults("jax", "0.4.35") == (shipped._replace(hooks_cure=False, summary="it fails here"),)


def test_a_fault_that_an_older_override_adds_has_no_conditions(tmp_path):
    table = faults_in_released_columns(tmp_path, "torch,2.5,2.5,,,no,it hangs here,primary,our-site")
    expected = KnownFault(
        framework="torch",
        first=(2, 5),
        last=(2, 5),
        python="",
        extra="",
        hooks_cure=False,
        summary="it hangs here",
        beside="",
        unless=(),
    )
    assert table.faults("torch", "2.5.1") == (expected,)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("# format 2\nname,capability\n", "format 2"),
        ("name,cc\nZ9,9.0\n", "unknown column, 'cc'"),
        ("capability\n9.0\n", "no 'name' column"),
        ("name,capability\nZ9,fast\n", r"gpus.csv:2: 'fast' is not a version"),
        ("name,capability\nZ9,9,0\n", "gpus.csv:2: more cells than columns"),
    ],
)
def test_a_bad_override_is_named(tmp_path, text, message):
    (tmp_path / "gpus.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        load_table([str(tmp_path)]).capability("T4")
