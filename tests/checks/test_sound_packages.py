"""The shapes of real packages that work as installed, and so must get no error and no warning."""

from conda_gpu_env.observe.snapshot import observe
from conda_gpu_env.target import Target
from tests.support.checking import findings_in, host_with
from tests.support.kernels import with_kernels
from tests.support.prefixes import Prefix, library, torch25, write

TORCH = ["libtorch_cuda.so"]
NEEDS_ANOTHER_TORCH = "extern int _ZN3c104goneEv(void); int call(void) { return _ZN3c104goneEv(); }"


def verdicts(prefix, host=None, **variables):
    """The severity and id of each finding that names the package "sample"."""
    findings = findings_in(prefix, host, **variables)
    return [(each.severity, each.id) for each in findings if "sample" in each.summary.split()]


def published(prefix, files, requires=()):
    """The environment with these files as a wheel from an index."""
    prefix.distribution("sample", "1.0", requires, files)
    write(prefix.site / "sample-1.0.dist-info/WHEEL", "Tag: cp311-cp311-manylinux_2_28_x86_64\n")
    return prefix


def why_not_judged(prefix):
    snapshot = observe(Target(str(prefix)), {})
    return {package.name: snapshot.why_not_judged(package) for package in snapshot.gpu_packages()}


def test_a_package_that_requires_a_librarys_wheel_loads_it_itself(tmp_path):
    prefix = Prefix(tmp_path).wheels("12.4", cudnn="")
    files = [library(prefix.site / "sample/_core.so", needed=["libcublas.so.12"])]
    assert verdicts(published(prefix, files, ["nvidia-cublas-cu12"])) == []
    assert verdicts(published(prefix, files, ["nvidia-cufft-cu12"])) == [("warning", "library-not-on-path")]


def test_a_wheel_of_one_of_nvidias_libraries_is_no_program(tmp_path):
    prefix = Prefix(tmp_path).wheels("12.4", cudnn="")
    published(prefix, [with_kernels(prefix.site / "sample/libcutensor.so.2", needed=["libcudart.so.12"])])
    assert verdicts(prefix) == []
    assert why_not_judged(prefix) == {}


def test_a_bundled_cudnn_finds_its_parts_by_their_numbered_names(tmp_path):
    prefix = Prefix(tmp_path).wheels("12.4", "9.1.0")
    opens_a_part = 'void *dlopen(const char *, int); void *part(void) { return dlopen("libcudnn_ops.so", 1); }'
    published(prefix, [library(prefix.site / "sample.libs/libcudnn-74a4c495.so.9.1.0", code=opens_a_part)])
    assert verdicts(prefix) == [("warning", "library-not-on-path")]
    assert verdicts(prefix, LD_LIBRARY_PATH=prefix.site / "nvidia/cudnn/lib") == []


def test_a_binary_that_links_a_bundled_library_is_judged(tmp_path):
    prefix = Prefix(tmp_path)
    bundled = library(prefix.site / "sample.libs/libcudart-8774224f.so.12")
    published(prefix, [bundled, library(prefix.site / "sample/_core.so", needed=[bundled.name])])
    assert why_not_judged(prefix) == {"sample": ""}


def with_plug_in(prefix, links=()):
    """The files of a library that has kernels, and of its extension for another PyTorch."""
    core = with_kernels(prefix.site / "sample/libcore.so")
    return [core, library(prefix.site / "sample/torch_ops.so", needed=[*TORCH, *links], code=NEEDS_ANOTHER_TORCH)]


def test_an_optional_plug_in_for_another_pytorch_gives_a_note(tmp_path):
    prefix = torch25(tmp_path)
    assert verdicts(published(prefix, with_plug_in(prefix))) == [("note", "version-skew")]


def test_an_extension_is_not_optional_if_torch_is_required_or_it_leads_to_the_kernels(tmp_path):
    prefix = torch25(tmp_path)
    assert verdicts(published(prefix, with_plug_in(prefix), ["torch"])) == [("error", "version-skew")]
    assert verdicts(published(prefix, with_plug_in(prefix, ["libcore.so"]))) == [("error", "version-skew")]


def test_a_package_with_an_optional_plug_in_is_judged_without_pytorch(tmp_path):
    prefix = Prefix(tmp_path)
    published(prefix, with_plug_in(prefix, ["libcudart.so.12"]))
    assert why_not_judged(prefix) == {"sample": ""}
    assert verdicts(prefix) == []
    assert verdicts(prefix, host_with((7, 5))) == [("error", "gpu-too-old")]


def test_a_package_with_an_extension_for_each_of_several_pytorches_gives_a_note(tmp_path):
    prefix = torch25(tmp_path)

    def with_extensions(*names):
        files = [library(prefix.site / "sample" / name, needed=TORCH, code=NEEDS_ANOTHER_TORCH) for name in names]
        return published(prefix, files, ["torch"])

    assert verdicts(with_extensions("addon_torch23.so", "addon_torch24.so")) == [("note", "version-skew")]
    assert verdicts(with_extensions("addon_ffmpeg6.so", "addon_ffmpeg7.so")) == [("error", "version-skew")]


def test_published_kernels_for_particular_gpus_give_a_note_on_the_others(tmp_path):
    prefix = Prefix(tmp_path)
    path = prefix.site / "sample/_core.so"
    assert verdicts(published(prefix, [with_kernels(path, ["90a", "100"], ptx=[])])) == [("note", "gpu-too-old")]
    assert verdicts(published(prefix, [with_kernels(path, ["89", "90a"], ptx=[])])) == [("error", "gpu-too-old")]


def test_kernels_that_the_user_built_for_another_gpu_give_an_error(tmp_path):
    prefix = Prefix(tmp_path)
    prefix.distribution("sample", "1.0", files=[with_kernels(prefix.site / "sample/_core.so", ["90a"], ptx=[])])
    assert verdicts(prefix) == [("error", "gpu-too-old")]
