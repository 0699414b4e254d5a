"""Compilers, the user's variables and the check's own limits."""

from tests.checks.cases import case, jax_on_wheels
from tests.support.checking import findings_in, host_with
from tests.support.prefixes import Prefix, library, link, system_toolkit, tf211, torch25, write


@case("libdevice-not-found")
def jax_on_condas_cuda(path, faulty):
    prefix = Prefix(path).jax("0.4.34" if faulty else "0.5.1").conda_cuda().conda_cudnn("9.1.0")
    library(path / "bin/python", rpath="$ORIGIN/../lib")  # as conda's has
    return findings_in(prefix)


@case("ptxas-missing")
def cudatoolkit_has_no_ptxas(path, faulty):
    return findings_in(tf211(path, ptxas=not faulty).fixed())


@case("ptxas-too-old")
def ptxas_from_before_the_gpu(path, faulty):
    prefix = Prefix(path).jax("0.6.2").wheels("12.8", "9.8.0").nvcc_wheel("12.6" if faulty else "12.8")
    return findings_in(prefix, host_with((12, 0)))


@case("ptxas-too-old")
def old_ptxas_on_path(path, faulty):
    old = system_toolkit(path / "cuda", "11.2")
    return findings_in(tf211(path / "env").fixed(), host_with((8, 9) if faulty else (8, 6)), PATH=old / "bin")


@case("cuda-home-unset")
def nvcc_from_pip(path, faulty):
    prefix = Prefix(path).torch("2.11.0", "13.0").wheels("13.0", "9.19.0").nvcc_wheel("13.0")
    return findings_in(prefix if faulty else prefix.fixed())


@case("cuda-home-unset", "note")
def no_compiler_for_one_who_may_build(path, faulty):
    return findings_in(torch25(path).conda_record("ninja", "1.12") if faulty else torch25(path))


@case("cuda-home-wrong", "warning")
def cuda_home_without_nvcc(path, faulty):
    return findings_in(torch25(path / "env"), CUDA_HOME=system_toolkit(path / "cuda", "12.4", compiler=not faulty))


@case("nvcc-version-mismatch", "warning")
def nvcc_of_another_major(path, faulty):
    return findings_in(torch25(path / "env"), CUDA_HOME=system_toolkit(path / "cuda", "11.8" if faulty else "12.6"))


@case("host-compiler", "warning")
def triton_with_no_c_compiler(path, faulty):
    prefix = torch25(path / "env").distribution("triton", "3.1.0")
    if not faulty:
        write(path / "bin/gcc", mode=0o755)
    return findings_in(prefix, PATH=path / "bin")


@case("xla-flags-invalid")
def flags_without_dashes(path, faulty):
    return findings_in(jax_on_wheels(path), XLA_FLAGS="xla_dump_to=/tmp" if faulty else "--xla_dump_to=/tmp")


@case("xla-flags-invalid")
def misspelt_flag(path, faulty):
    flag = "--xla_gpu_cuda_dir" if faulty else "--xla_gpu_cuda_data_dir"
    return findings_in(jax_on_wheels(path), XLA_FLAGS=f"{flag}=/x")


@case("xla-flags-invalid")
def flag_that_this_release_lacks(path, faulty):
    prefix = tf211(path).fixed()
    library(prefix.site / "tensorflow/libtensorflow_cc.so.2", code='char *names[] = {"xla_dump_to", "xla_gpu_kept"};')
    return findings_in(prefix, XLA_FLAGS="--xla_gpu_removed=true" if faulty else "--xla_gpu_kept=true")


@case("xla-flags-invalid")
def space_for_the_equals_sign(path, faulty):
    return findings_in(tf211(path).fixed(), XLA_FLAGS=f"--xla_gpu_cuda_data_dir{' ' if faulty else '='}/opt/cuda")


@case("xla-flags-invalid")
def folder_in_the_place_of_flags(path, faulty):
    prefix = Prefix(path).jax("0.4.34").wheels("12.6", "9.1.0").nvcc_wheel("12.6").fixed()
    return findings_in(prefix, XLA_FLAGS=path if faulty else " ")


@case("xla-flags-invalid", "warning")
def unquoted_space(path, faulty):
    return findings_in(
        jax_on_wheels(path), XLA_FLAGS="--xla_dump_to=/my dump" if faulty else '--xla_dump_to="/my dump"'
    )


@case("env-lib-on-path", "warning")
def the_usual_recipe(path, faulty):
    line = "export LD_LIBRARY_PATH=$CONDA_PREFIX/lib\n"
    return findings_in(tf211(path).fixed().script(line if faulty else f"#{line}"))


@case("not-activated", "warning")
def start_up_hook_absent(path, faulty):
    return findings_in(tf211(path).hooks() if faulty else tf211(path).hooks().fixed())


@case("not-verified", "note")
def newer_than_the_table(path, faulty):
    return findings_in(Prefix(path).torch("9.0.0" if faulty else "2.5.1").wheels("12.4", "9.1.0"))


@case("check-skipped", "warning")
def folder_that_is_a_link_loop(path, faulty):
    prefix = torch25(path)
    link(prefix.site / "nvidia/other", "other" if faulty else "nowhere")
    return findings_in(prefix)
