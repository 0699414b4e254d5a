"""Checks a package's GPU code against the GPUs and the driver."""

from __future__ import annotations

from collections.abc import Iterator

from ...activation.nvidia.components import component_of
from ...activation.nvidia.copy import Copy
from ...activation.reading.versions import dotted
from ...cures import Cure, InstallPackages
from ...findings import Finding
from ...observe.package_files import Binary
from ...resolve.resolution import copy_at, describe_file, version_at
from ...rules.build import GpuBuild
from ...rules.host_fit import host_fit
from ...rules.kernels import architectures_in, cuda_for_ptx
from .subject import PackageSubject
from .way_out import with_way_out


def fits_host(subject: PackageSubject) -> Iterator[Finding]:
    """A GPU that none of the package's kernels can run on, or a driver that is too old for its CUDA."""
    if not subject.main_binary or not (subject.machine.gpus or subject.machine.driver):
        return
    # A sample of the kernels can show that they fit. Only all of them can show that they don't.
    findings = _judge(subject, everything=False)
    if any(finding.id != "driver-too-old" for finding in findings):
        findings = _judge(subject, everything=True)
    for finding in findings:
        finding = finding._replace(evidence=(subject.main_binary.path, *finding.evidence))
        if not subject.is_meant_for_the_gpu:
            yield finding._replace(severity="note", remedy="Nothing needs doing unless you use its GPU code.")
        elif finding.id in ("gpu-too-old", "gpu-too-new") and _has_only_special_kernels(subject):
            yield finding._replace(
                severity="note",
                consequence="Those kernels are for particular GPUs. The rest of the package may do without them.",
                remedy='Nothing needs doing unless it stops with "no kernel image is available".',
            )
        elif finding.severity == "error":
            way_out = with_way_out(finding, subject)
            yield way_out._replace(remedy=f"{finding.remedy}\n{way_out.remedy}".strip())
        else:
            yield finding


def _has_only_special_kernels(subject: PackageSubject) -> bool:
    """Whether it is a published wheel whose kernels begin at a target for one GPU alone, such as sm_90a.

    Its authors chose those GPUs for their features, and mostly serve the others through PyTorch or Triton.
    """
    if not subject.package.source.is_from_an_index:
        return False
    architectures = architectures_in(subject.containers(everything=True))
    if not architectures.exclusive:
        return False
    oldest_special = min(architectures.exclusive)
    return all(capability >= oldest_special for capability in (*architectures.binary, *architectures.ptx))


def _judge(subject: PackageSubject, everything: bool) -> list[Finding]:
    """The findings of the rule that every framework meets too."""
    containers = subject.containers(everything)
    cuda = subject.cuda
    for_driver = (cuda[0], cuda[1] if len(cuda) > 1 else 0) if cuda else (0, 0)
    # PTX needs a driver as new as its ISA version, which is more exact than the release that compiled it.
    for_ptx = cuda_for_ptx(subject.table, containers)
    if for_ptx and (not cuda or for_ptx[0] == cuda[0]):
        for_driver = for_ptx
    build = GpuBuild(
        framework=subject.package.name,
        version=subject.package.version,
        label=subject.label,
        cuda=for_driver,
        architectures=architectures_in(containers),
        cuda_as_known=cuda or for_driver[:1],
    )
    findings = host_fit(subject.table, build, subject.machine)
    if not containers:  # With no kernels of its own, which GPUs its CUDA has dropped says nothing about it.
        return [finding for finding in findings if finding.id == "driver-too-old"]
    return findings


def nvrtc_newer_than_driver(subject: PackageSubject) -> Iterator[Finding]:
    """An NVRTC that is newer than the driver, in a package that hands NVRTC's PTX to the driver."""
    driver_cuda = subject.machine.driver_cuda
    binary = next((binary for binary in subject.own_binaries if _asks_only_for_ptx(binary, subject)), None)
    if not driver_cuda or not binary:
        return
    soname = next(name for name in binary.links if component_of(name) == "nvrtc")
    nvrtc = subject.loader.open(soname, subject.loader.open_path(binary.path))
    version = version_at(nvrtc.path, subject.snapshot)[:2] if nvrtc.ok else ()
    if len(version) < 2 or version[0] != driver_cuda[0] or version <= driver_cuda:  # A later major is `fits_host`'s.
        return
    # In a package that also has compiled kernels, PTX is made only for some of its features.
    is_its_only_way = not any(other.has_kernels for other in subject.own_binaries) and subject.is_meant_for_the_gpu
    yield Finding(
        id="ptx-newer-than-driver",
        severity="error" if is_its_only_way else "note",
        summary=f"{subject.label} hands the driver PTX from NVRTC {dotted(version)}, "
        f"and this driver compiles PTX up to CUDA {dotted(driver_cuda)}.",
        evidence=(f"{binary.path} calls nvrtcGetPTX", describe_file(nvrtc.path, subject.snapshot)),
        consequence='The kernels that it compiles will fail with "CUDA_ERROR_UNSUPPORTED_PTX_VERSION".',
        remedy=f"Upgrade the driver, or install the NVRTC of CUDA {dotted(driver_cuda)}.",
        cures=_older_nvrtc(copy_at(nvrtc.path, subject.snapshot), dotted(driver_cuda)),
    )


def _asks_only_for_ptx(binary: Binary, subject: PackageSubject) -> bool:
    """Whether it links NVRTC, and has no way to turn the result into machine code without the driver."""
    components = set(map(component_of, binary.links))
    if "nvrtc" not in components or "nvjitlink" in components:
        return False
    calls = subject.snapshot.disk.undefined_symbols(binary.path) or []
    return "nvrtcGetPTX" in calls and "nvrtcGetCUBIN" not in calls


def _older_nvrtc(copy: Copy | None, cuda: str) -> tuple[Cure, ...]:
    """The cure that installs this release of NVRTC in place of the environment's copy."""
    if not copy or not copy.package:
        return ()
    if copy.origin != "conda":
        return (InstallPackages("pip", (f"{copy.package}=={cuda}.*",)),)
    if copy.package == "cudatoolkit":
        return (InstallPackages("conda", (f"cudatoolkit={cuda}",)),)
    return (InstallPackages("conda", (f"{copy.package}={cuda}", f"cuda-version={cuda}")),)
