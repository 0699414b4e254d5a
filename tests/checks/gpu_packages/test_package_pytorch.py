"""Whether a package was built for the installed PyTorch."""

import pytest

from tests.support.checking import findings_in
from tests.support.gpu_packages import (
    IN_ANOTHER_TORCH,
    NEW_ABI_DEVICE,
    OLD_ABI_DEVICE,
    calling,
    conda_package,
    core,
    defining,
    extension,
    kinds,
    pytorch,
    table_says,
    wheel,
)
from tests.support.prefixes import library

SKEW = [("version-skew", "error")]


def with_a_binary_for_each(prefix, *tags, requires=("torch",)):
    """Install a package that loads the binary for PyTorch's CUDA, as bitsandbytes does."""
    files = []
    for tag in tags:
        cuda = f"{tag[:2]}.{tag[2:]}"
        files.append(core(prefix, cuda=cuda, file=f"libspeedy_cuda{tag}.so", needed=[f"libcublas.so.{tag[:2]}"]))
    return wheel(prefix, *files, requires=requires)


@pytest.mark.parametrize("install", [wheel, conda_package])
def test_a_symbol_that_pytorch_lacks_is_an_error(tmp_path, install):
    prefix = pytorch(tmp_path)
    binary = extension(prefix, IN_ANOTHER_TORCH)
    [finding] = findings_in(install(prefix, binary))
    assert (finding.id, finding.severity) == ("version-skew", "error")
    assert finding.summary == "speedy 1.0 is built for another PyTorch than PyTorch 2.5.1+cu124."
    assert finding.evidence[0].startswith(str(binary))
    assert f"undefined symbol: {IN_ANOTHER_TORCH}" in finding.consequence


@pytest.mark.parametrize("install", [wheel, conda_package])
def test_the_same_extension_fits_a_pytorch_that_has_the_symbol(tmp_path, install):
    prefix = pytorch(tmp_path, symbols=[IN_ANOTHER_TORCH])
    assert findings_in(install(prefix, extension(prefix, IN_ANOTHER_TORCH))) == []


def test_an_extension_with_no_kernels_must_fit_too(tmp_path):
    prefix = pytorch(tmp_path)
    binary = library(prefix.site / "speedy/_C.so", needed=["libc10.so"], code=calling(IN_ANOTHER_TORCH))
    assert kinds(findings_in(wheel(prefix, binary))) == SKEW


@pytest.mark.parametrize(
    "code",
    [
        calling("PyModule_Create2", "_ZN5other3useERKN3c106DeviceE"),
        f"__attribute__((weak)) {calling(IN_ANOTHER_TORCH)}",
    ],
    ids=["of other libraries", "weak"],
)
def test_symbols_that_pytorch_need_not_define_are_no_skew(tmp_path, code):
    prefix = pytorch(tmp_path)
    assert findings_in(wheel(prefix, core(prefix, needed=["libc10.so"], code=code))) == []


@pytest.mark.parametrize("links", [["libc10.so"], []], ids=["an extension", "a plain library"])
def test_the_package_may_define_a_symbol_in_pytorchs_namespace_itself(tmp_path, links):
    prefix = pytorch(tmp_path)
    own = library(prefix.site / "speedy/libown.so", needed=links, code=defining(IN_ANOTHER_TORCH))
    binary = extension(prefix, IN_ANOTHER_TORCH, needed=[own.name], rpath="$ORIGIN")
    assert findings_in(wheel(prefix, binary, own)) == []


@pytest.mark.parametrize(("has", "wants"), [(OLD_ABI_DEVICE, NEW_ABI_DEVICE), (NEW_ABI_DEVICE, OLD_ABI_DEVICE)])
def test_the_other_cxx_abi_is_named(tmp_path, has, wants):
    prefix = pytorch(tmp_path, device=has)
    [finding] = findings_in(wheel(prefix, extension(prefix, wants)))
    assert finding.summary == "speedy 1.0 is built for a PyTorch with the other C++ ABI than PyTorch 2.5.1+cu124's."
    assert findings_in(wheel(prefix, extension(prefix, has))) == []


def test_a_missing_function_of_the_same_abi_is_not_blamed_on_the_abi(tmp_path):
    prefix = pytorch(tmp_path)
    [finding] = findings_in(wheel(prefix, extension(prefix, "_ZN3c105laterERKSs")))
    assert finding.summary == "speedy 1.0 is built for another PyTorch than PyTorch 2.5.1+cu124."


def test_the_requirement_says_which_pytorch_it_was_built_for(tmp_path):
    prefix = pytorch(tmp_path)
    [finding] = findings_in(wheel(prefix, extension(prefix, IN_ANOTHER_TORCH), requires=["torch==2.7.0"]))
    assert finding.summary == "speedy 1.0 is built for torch==2.7.0, and the environment has PyTorch 2.5.1+cu124."


def test_an_unmet_requirement_alone_gives_a_note_with_no_cure(tmp_path):
    prefix = pytorch(tmp_path)
    [finding] = findings_in(wheel(prefix, extension(prefix), requires=["torch==2.7.0"]))
    assert (finding.id, finding.severity, finding.cures) == ("version-skew", "note", ())


@pytest.mark.parametrize(
    "requirement", ["torch", "torch (>=2.4,<2.6)", "torch==2.5.1+cu124", "torch==2.5.*", "torch==2.7.0; extra == 'new'"]
)
def test_a_requirement_that_is_met_or_optional_gives_nothing(tmp_path, requirement):
    prefix = pytorch(tmp_path)
    assert findings_in(wheel(prefix, extension(prefix), requires=[requirement])) == []


@pytest.mark.parametrize(("needed_by_second", "expected"), [([], []), ([IN_ANOTHER_TORCH], [("version-skew", "note")])])
def test_a_package_chooses_among_its_binaries_for_several_pytorch_releases(tmp_path, needed_by_second, expected):
    prefix = pytorch(tmp_path)
    first = extension(prefix, IN_ANOTHER_TORCH, file="_C_torch27.so")
    second = extension(prefix, *needed_by_second, file="_C_torch25.so")
    assert kinds(findings_in(wheel(prefix, first, second))) == expected


@pytest.mark.parametrize(("requires", "severity"), [([], "note"), (["torch"], "error")])
def test_a_small_plug_in_for_pytorch_is_optional_unless_the_package_requires_pytorch(tmp_path, requires, severity):
    prefix = pytorch(tmp_path)
    plug_in = library(prefix.site / "speedy/torch_ops.so", needed=["libc10.so"], code=calling(IN_ANOTHER_TORCH))
    [finding] = findings_in(wheel(prefix, core(prefix), plug_in, requires=requires))
    assert (finding.id, finding.severity) == ("version-skew", severity)
    assert bool(finding.cures) is (severity == "error")


def test_an_extension_for_another_cuda_major_is_skewed(tmp_path):
    prefix = pytorch(tmp_path)
    [finding] = findings_in(wheel(prefix, extension(prefix, cuda="11.8", needed=["libcudart.so.11.0"])))
    assert (finding.id, finding.severity) == ("version-skew", "error")
    assert "CUDA 11" in finding.summary


@pytest.mark.parametrize("requires", [["torch"], []], ids=["requires torch", "states no requirement"])
def test_an_extension_uses_the_runtime_that_pytorch_has_loaded(tmp_path, requires):
    prefix = pytorch(tmp_path)
    binary = extension(prefix, cuda="12.1", needed=["libcudart.so.12"])
    assert findings_in(wheel(prefix, binary, requires=requires)) == []


def test_a_package_with_no_binary_for_pytorchs_cuda_is_skewed(tmp_path):
    [finding] = findings_in(with_a_binary_for_each(pytorch(tmp_path, "2.9.0", "13.0"), "118", "124"))
    assert (finding.id, finding.severity) == ("version-skew", "error")
    assert finding.summary.startswith("speedy 1.0 has no binary for CUDA 13.0, which PyTorch 2.9.0")
    assert finding.evidence == ("it has binaries for CUDA 11.8 12.4",)


@pytest.mark.parametrize("tag", ["121", "124", "128"])
def test_the_binaries_for_other_cudas_need_nothing(tmp_path, tag):
    assert findings_in(with_a_binary_for_each(pytorch(tmp_path), "118", tag, "130")) == []


@pytest.mark.parametrize(("tag", "expected"), [("121", SKEW), ("124", [])])
def test_a_row_can_say_that_only_the_very_release_will_do(tmp_path, tag, expected):
    table_says(exact_cuda="yes")
    assert kinds(findings_in(with_a_binary_for_each(pytorch(tmp_path), "118", tag))) == expected


def test_a_package_that_does_not_use_pytorch_is_not_held_to_its_cuda(tmp_path):
    prefix = with_a_binary_for_each(pytorch(tmp_path, "2.9.0", "13.0"), "118", "124", requires=())
    assert "version-skew" not in [finding.id for finding in findings_in(prefix)]


def test_skew_hides_what_another_release_may_not_have(tmp_path):
    prefix = pytorch(tmp_path)
    binary = extension(prefix, IN_ANOTHER_TORCH, binaries=["70"], needed=["libcufft.so.10"])
    assert kinds(findings_in(wheel(prefix, binary))) == SKEW
