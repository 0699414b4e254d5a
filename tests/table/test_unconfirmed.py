"""A figure that is only derived or unverified may warn, but never makes an error or an edit by itself."""

import pytest

from conda_gpu_env.activation.reading.versions import dotted
from conda_gpu_env.envfile.correction import correct, findings_in
from conda_gpu_env.table import LISTED_FRAMEWORKS, Table, load_table
from conda_gpu_env.table.evidence import is_weak, unconfirmed_in
from conda_gpu_env.table.files import KEYS
from tests.checks.cases import jax_on_wheels
from tests.support import checking
from tests.support.pins import TABLE, contents_of, environment, errors_of, fixed, machine

BUILDS = [build for name in LISTED_FRAMEWORKS for origin in ("pypi", "conda") for build in TABLE.builds(name, origin)]
DOUBTFUL = [build for build in BUILDS if build.unconfirmed and TABLE.releases(build)]
NOT_CONFIRMED = "this rests on a figure in the table that is not confirmed"


def spoiled(figure):
    """The shipped table, with that figure made wrong wherever it is unconfirmed."""

    def spoil(row):
        if figure not in unconfirmed_in(row) or "cudnn" not in row:
            return row
        wrong = {"architectures": "5.0", "cudnn": row["cudnn"].partition(".")[0] + ".99", "caps": "numpy<1"}
        return {**row, figure: wrong.get(figure, "numpy>=99")}

    return Table(lambda name: [(place, spoil(row)) for place, row in TABLE.rows_of(name)])


def sound_file(build):
    """A file that asks for this very build, with the cuDNN and NumPy of its row, and what else `fix` adds."""
    release = TABLE.releases(build)[-1]
    conda, pip = [f"python={dotted(release.pythons['linux-64'][-1])}"], ["numpy>=1.16,<2"]
    if build.origin == "conda":
        conda += [f"{build.package}={release.version}=*{build.variant}*", "cudnn"]
    elif build.framework == "jax":
        conda += [f"cudatoolkit={dotted(build.cuda)}", f"cudnn={dotted(build.cudnn)}"]
        pip += [f"jaxlib=={release.version}+{build.variant}"]
    else:
        pip += [f"torch=={release.version}+{build.variant}", f"nvidia-cudnn-cu{build.cuda[0]}=={dotted(build.cudnn)}"]
    where = machine("620", "V100" if build.cuda < (12, 8) else "T4")
    return fixed(environment(conda, pip), where), where


@pytest.mark.parametrize("figure", ["architectures", "cudnn", "caps", "requires"])
def test_no_wrong_value_of_an_unconfirmed_figure_makes_an_error_or_an_edit(figure):
    table, warned = spoiled(figure), 0
    builds = [build for build in DOUBTFUL if figure in build.unconfirmed]
    for build in builds:
        text, where = sound_file(build)
        assert errors_of(text, where) == [], text
        findings = findings_in(table, contents_of(text, where), where)
        assert [finding for finding in findings if finding.severity == "error" or finding.cures] == [], text
        assert correct(table, contents_of(text, where), where)[1] == [], text
        warned += any(NOT_CONFIRMED in finding.evidence for finding in findings)
    assert warned > 0  # or the wrong values were never looked at


def test_the_files_that_cannot_set_a_figure_aside_have_no_weak_row():
    for name in KEYS.keys() - {*LISTED_FRAMEWORKS, "conda-forge", "editions", "companions", "sonames", "cuda"}:
        assert [place for place, row in TABLE.rows_of(name) if is_weak(row)] == []


def test_every_library_that_a_listed_build_opens_by_name_has_a_confirmed_name():
    for build in BUILDS:
        for library in ("cudart", "cublas", "cufft", "curand", "cusolver", "cusparse"):
            assert TABLE.confirmed.soname(library, build.cuda), (library, build.cuda)


@pytest.mark.parametrize(("evidence", "errors"), [("primary", ["library-missing"]), ("derived", [])])
def test_a_library_is_called_missing_only_by_a_confirmed_name(tmp_path, monkeypatch, evidence, errors):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))
    (tmp_path / "conda-gpu-env/table").mkdir(parents=True)
    header = "library,soname,first_cuda,last_cuda,evidence"
    rows = f"cufft,libcufft.so.11,12.0,12.0,primary\ncufft,libcufft.so.99,12.1,12.9,{evidence}\n"
    (tmp_path / "conda-gpu-env/table/sonames.csv").write_text(f"{header}\n{rows}")
    assert [finding.id for finding in checking.findings_in(jax_on_wheels(tmp_path / "env"))] == errors


def test_an_unverified_cuda_says_nothing_that_a_verified_one_does_not():
    """Its own figure is the driver that compiles its PTX, and no build has such PTX."""
    rows = [row for _, row in TABLE.rows_of("cuda")]
    for before, row in zip(rows, rows[1:]):
        if is_weak(row):
            shared = ("min_driver_linux", "min_driver_windows", "ptxas_targets")
            assert [row[column] for column in shared] == [before[column] for column in shared]
            assert row["cuda"] not in [dotted(build.cuda) for build in BUILDS]


@pytest.mark.parametrize(("torch", "severity"), [("2.14.0", "error"), ("2.15.0", "warning")])
def test_a_pairing_with_torchvision_is_an_error_only_once_confirmed(torch, severity):
    where = machine("580.95.05")
    text = environment(["python=3.12"], [f"torch=={torch}", "torchvision==0.28.0"])
    [finding] = findings_in(TABLE, contents_of(text, where), where)
    assert (finding.id, finding.severity, bool(finding.cures)) == ("version-skew", severity, severity == "error")


@pytest.mark.parametrize(
    ("column", "value", "finding_id"),
    [("architectures", "7.0", "gpu-too-new"), ("caps", "numpy<1", "dependency-too-new")],
)
@pytest.mark.parametrize("evidence", ["primary", "derived"])
def test_an_installed_environment_is_held_to_the_same_rule(tmp_path, monkeypatch, column, value, finding_id, evidence):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))
    (tmp_path / "conda-gpu-env/table").mkdir(parents=True)
    override = f"first,variant,{column},evidence\n0.4.31,cuda12,{value},{evidence}\n"
    (tmp_path / "conda-gpu-env/table/jax.csv").write_text(override)
    findings = checking.findings_in(jax_on_wheels(tmp_path / "env").distribution("numpy", "1.26.4"))
    firm = [finding.id for finding in findings if finding.severity == "error" or finding.cures]
    assert firm == ([finding_id] if evidence == "primary" else [])


@pytest.mark.parametrize(
    ("columns", "cells", "unconfirmed"),
    [
        ("index_url", "https://mirror.example/cu130", {"cudnn", "architectures"}),
        ("cudnn", "9.27", {"architectures"}),
        ("cudnn,architectures", "9.27,8.0", set()),
        ("evidence", "primary", set()),
        ("unconfirmed", "caps", {"caps"}),
    ],
)
def test_a_figure_that_a_user_gives_is_taken_as_confirmed(tmp_path, columns, cells, unconfirmed):
    (tmp_path / "torch.csv").write_text(f"first,variant,{columns}\n2.15,cu130,{cells}\n")
    assert load_table([str(tmp_path)]).build("torch", "2.15.0", (13, 0)).unconfirmed == unconfirmed
