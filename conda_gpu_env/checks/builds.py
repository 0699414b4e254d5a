"""Whether a build is for the GPU at all, and whether it runs on this driver and these GPUs."""

from __future__ import annotations

from collections.abc import Iterator

from ..activation.reading.versions import dotted
from ..findings import Finding, Severity
from ..rules.unconfirmed import as_unconfirmed
from ..table import LISTED_FRAMEWORKS, Architectures
from ..table.fit import driver_floor, gpu_fit, is_jetson, why_driver_is_too_old
from .advice import SPARE_THAT_GPU
from .replacement import CPU_ONLY, replacement
from .subject import Subject

_IF_NOT_MEANT = "Nothing needs doing if that is meant. Otherwise, the pins command names a GPU build."


def _needed_by(subject: Subject) -> list[str]:
    """Other packages that require the CPU build by a name that no GPU build has."""
    names = set(subject.build.packages) & set(CPU_ONLY) if subject.build.origin == "pypi" else set()
    installed = subject.survey.environment.distributions.values() if names else ()
    return [
        item.name for item in installed if any(want.name in names and not want.optional for want in item.requirements())
    ]


def cpu_build(subject: Subject) -> Iterator[Finding]:
    build, host, snapshot = subject.build, subject.host, subject.snapshot
    if build.other_accelerator:
        return
    others = " and ".join(other.title for other in subject.survey.builds if not other.is_plain_numba)
    override = snapshot.variables.get("CONDA_OVERRIDE_CUDA")
    has_gpu = bool(host.gpus) or (host.declared and bool(host.driver))
    wanted_cuda = any(copy.origin == "conda" for copy in subject.survey.copies)
    if build.origin == "conda" and not others and (override == "" or (wanted_cuda and host.state == "absent")):
        why = "CONDA_OVERRIDE_CUDA is empty" if override == "" else "this host has no driver"
        yield Finding(
            "cuda-virtual-package-missing",
            "warning",
            f"conda installed the CPU build of {build.label}, as it does when it sees no __cuda, and {why}.",
            consequence="It will use no GPU, on any host.",
            remedy="The fix command installs a GPU build once it knows the host: use it where the GPU is, "
            "or describe that host to it with --driver and --gpu.",
        )
        if not has_gpu:
            return
    aside = f", which may be deliberate, for {others} can use the GPU" if others else ""
    if needed_by := _needed_by(subject):
        aside = f", which is what {' and '.join(needed_by)} asked for"
    severity: Severity = "error" if has_gpu and not aside else "note"
    # Every listed release would be a step back.
    replaceable = severity == "error" and not subject.table.is_newer(build.key, build.version)
    yield Finding(
        "cpu-build",
        severity,
        f"{build.label} is a CPU build{aside}.",
        evidence=(f"installed by {'conda' if build.origin == 'conda' else 'pip'} in {build.site}",),
        consequence="It will use no GPU, whatever else is installed.",
        remedy=subject.ask_pins if severity == "error" else _IF_NOT_MEANT,
        cures=replacement(subject) if replaceable else (),
    )


def driver_fit(subject: Subject) -> Iterator[Finding]:
    cuda, host = subject.cuda, subject.host
    too_old = why_driver_is_too_old(subject.table, cuda, host.driver, host.cuda) if cuda else ""
    if not cuda or not too_old:
        return
    needed = f"{driver_floor(subject.table, cuda)} or later" if host.driver else f"one for CUDA {cuda[0]}"
    yield Finding(
        "driver-too-old",
        "error",
        f"{subject.build.label} is built for CUDA {dotted(cuda)}, which {too_old}.",
        consequence=f"It will list no GPU. The driver must become {needed}, or the build must change.",
        remedy=f"Upgrade the NVIDIA driver to {needed}.",
        cures=replacement(subject),
    )


def _architectures(subject: Subject) -> tuple[Architectures, bool]:
    """What the build has kernels for, and whether that is confirmed."""
    row = subject.whole_row
    try:
        own = Architectures.parse(subject.build.architectures)
    except ValueError:
        own = Architectures()
    if row is None:
        return own, True
    listed, confirmed = row.architectures, "architectures" not in row.unconfirmed
    if not own.binary:
        # Jetsons mostly run builds that NVIDIA made for them, under the same names and versions as the row's.
        return listed, confirmed and not any(map(is_jetson, subject.gpus))
    # TensorFlow's files state what its compiler was asked for. Some releases then wrote PTX that serves no later GPU,
    # and only the row knows that.
    if subject.build.key == "tensorflow" and not listed.ptx and own.ptx == listed.binary[-1:]:
        return own._replace(ptx=()), confirmed
    return own, True


def gpus_fit(subject: Subject) -> Iterator[Finding]:
    cuda, host, label = subject.cuda, subject.host, subject.build.label
    if not cuda:
        return
    architectures, confirmed = _architectures(subject)
    fits = {gpu: gpu_fit(subject.table, cuda, architectures, gpu, host.cuda) for gpu in subject.gpus}
    unfit = {gpu: fit for gpu, fit in fits.items() if fit not in ("binary", "ptx", "unknown")}
    built_for = " ".join(map(dotted, architectures.binary))
    for capability, fit in unfit.items():
        gpu = subject.gpu_label(capability)
        if fit == "ptx-newer-than-driver":
            driver = f"driver {host.driver}" if host.driver else "the driver"
            summary = (
                f"{label} has only CUDA {dotted(cuda)} PTX for {gpu}, "
                f"and {driver} compiles PTX up to CUDA {dotted(host.cuda or ())}."
            )
            consequence = 'Its first kernel will fail with "CUDA_ERROR_UNSUPPORTED_PTX_VERSION".'
        else:
            summary = f"{label}, built for CUDA {dotted(cuda)}, has no kernels for {gpu}."
            consequence = (
                'It will ignore that GPU, or stop with "no kernel image is available" or "CUDA_ERROR_INVALID_PTX".'
            )
        evidence: tuple[str, ...] = (f"it has kernels for capabilities {built_for}",) if built_for else ()
        if is_jetson(capability):
            evidence += ("a Jetson needs kernels of its own capability",)
        finding = Finding(fit, "error", summary, evidence=evidence, consequence=consequence, remedy=subject.ask_pins)
        if len(unfit) < len(fits):  # the small card that drives the screen is no reason to change a framework
            yield finding._replace(severity="warning", remedy=SPARE_THAT_GPU)
        elif confirmed or gpu_fit(subject.table, cuda, Architectures(), capability) == fit:
            yield finding._replace(cures=replacement(subject))
        else:
            yield as_unconfirmed(finding)


def unverified(subject: Subject) -> Iterator[Finding]:
    build = subject.build
    if (
        build.key in LISTED_FRAMEWORKS
        and not build.other_accelerator
        and subject.table.is_newer(build.key, build.version)
    ):
        yield Finding(
            "not-verified",
            "note",
            f"{build.label} is newer than the compatibility table.",
            consequence="It was checked against its own files only, and not for known faults.",
            remedy=f"Run: {subject.snapshot.target.command('check --load')}     (asks the framework itself)",
        )


def known_faults(subject: Subject) -> Iterator[Finding]:
    build, table = subject.build, subject.table.confirmed
    python = dotted(subject.survey.environment.python_version)
    has_wheels = any(copy.origin == "wheel" for copy in subject.survey.copies)
    release = build.front_version or build.version
    for fault in table.faults(build.key, release) if build.origin == "pypi" else ():
        # A fault of an extra stops the install or is a matter of search paths, which the model of the loader finds.
        if not fault.extra and fault.python in ("", python) and has_wheels and not _averted(subject):
            cures = subject.hooks if build.xla and build.xla.reads_cuda_root else replacement(subject)
            summary = f"{build.title} {release} has a known fault: {fault.summary}."
            yield Finding("known-bad-release", "error", summary, (), "It will not run.", subject.ask_pins, cures)


def _averted(subject: Subject) -> bool:
    """JAX asks NVIDIA's nvcc wheel where it lies, and trips, only if CUDA_ROOT is unset and the wheel has no module."""
    build, snapshot = subject.build, subject.snapshot
    if not build.xla or not build.xla.reads_cuda_root:
        return False
    wheel = f"{build.site}/nvidia/cuda_nvcc"
    namespace = snapshot.disk.exists(wheel) and not snapshot.disk.exists(f"{wheel}/__init__.py")
    return bool(snapshot.variables.get("CUDA_ROOT")) or not namespace
