"""Turns the JSON values from status.py into the text that `status` prints."""

from __future__ import annotations

import os
import shlex

from ..activation.nvidia.components import COMPONENTS
from ..activation.preview import describe_settings
from ..activation.variables.setting import Setting
from ..checks.toolchain.demands import part_with
from ..observe.snapshot import Snapshot
from .status import WITHHELD, Json
from .status_packages import gpu_package_lines


def status_sections(status: Json, snapshot: Snapshot) -> list[tuple[str, list[str]]]:
    """Each heading with its indented lines. `status` is what `status_as_json` returned for the snapshot."""
    sections = [
        ("Environment", [status["prefix"]]),
        ("Frameworks", _framework_lines(status["builds"]) or ["none"]),
    ]
    if status["gpu_packages"]:
        sections.append(("Other GPU packages", gpu_package_lines(status["gpu_packages"])))
    sections += [
        ("NVIDIA's files", _package_lines(status["components"]) or ["none"]),
        (_variables_heading(status, snapshot), _variable_lines(status["variables"])),
    ]
    if snapshot.knows_toolchains:
        sections.append(("For building from source", _building_lines(status, snapshot)))
    if status["missing"]:
        sections.append(("Missing", [status["missing"]]))
    return [(heading, _indented(lines)) for heading, lines in sections]


def _indented(lines: list[str]) -> list[str]:
    return [f"  {line}" for line in lines]


def _framework_lines(builds: list[Json]) -> list[str]:
    """A line for each framework, with the files that it would load beneath it if they are listed."""
    lines = []
    for build in builds:
        lines.append(f"{build['title']} {build['version']} from {build['origin']}, {_kind_of_build(build)}")
        for library in build.get("libraries", ()):
            lines += _indented(_library_lines(library))
    return lines


def _kind_of_build(build: Json) -> str:
    """What the build is made for, such as "built for CUDA 11.2, cuDNN 8.1"."""
    if not build["gpu"]:
        return "not a CUDA build"
    versions = []
    if build["cuda"]:
        versions.append(f"CUDA {build['cuda']}")
    if build["cudnn"]:
        versions.append(f"cuDNN {build['cudnn']}")
    return f"built for {', '.join(versions)}" if versions else "a GPU build"


def _library_lines(library: Json) -> list[str]:
    """A library's name, the file that is used for it, and the copies that are passed over."""
    if library["winner"]:
        lines = [library["name"], f"  wins  {_describe_file(library['winner'])}"]
    else:
        lines = [f"{library['name']}: not found"]
    return lines + [f"  lost  {_describe_file(loser)}" for loser in library["losers"]]


def _describe_file(file: Json) -> str:
    details = [file[key] for key in ("version", "package", "via") if file[key]]
    return f"{file['path']} ({', '.join(details)})"


def _package_lines(components: list[Json]) -> list[str]:
    """A line for what each package gives to the view, and then one for what each has that the view leaves out."""
    used = _titles_by_package([component for component in components if component["in_view"]])
    unused = _titles_by_package([component for component in components if not component["in_view"]])
    return used + [f"{line} (not in the view)" for line in unused]


def _titles_by_package(components: list[Json]) -> list[str]:
    """Lines such as "cudatoolkit 11.2.2: cuBLAS, cuFFT". Files that no package owns are listed under their folder."""
    titles: dict[str, list[str]] = {}
    for component in components:
        if component["package"]:
            owner = f"{component['package']} {component['version']}"
        else:
            owner = os.path.dirname(component["path"])
        name = component["name"]
        title = COMPONENTS[name].title if name in COMPONENTS else name
        titles.setdefault(owner, []).append(title.removeprefix("the "))
    return [f"{owner}: {', '.join(titles[owner])}" for owner in sorted(titles)]


def _variables_heading(status: Json, snapshot: Snapshot) -> str:
    """The heading that says when the variables are set, and what keeps that from happening now."""
    if status["set_by"] == "activation":
        heading = "Activation"
    else:
        heading = "Inside Python, when it imports a GPU package (a venv's activate script sets none of these)"
    if status["hooks"] == "off":
        return f"{heading}, if GPU_ENV_HOOKS had not turned the hooks off"
    if snapshot.hooks_are_older:
        return f"{heading}, once gpu-env-hooks is updated (the installed release may set other values)"
    if status["hooks"] == "absent":
        return f"{heading}, once the hooks are installed ({snapshot.target.command('fix')})"
    return heading


def _variable_lines(variables: Json) -> list[str]:
    """What happens to each variable and why, in the words that the hooks' own command uses."""
    settings = []
    for name, item in variables.items():
        action = "" if item["action"] == WITHHELD else item["action"]
        settings.append(Setting(variable=name, reason=item["reason"], action=action, value=item["value"] or ""))
    return describe_settings(settings)


def _building_lines(status: Json, snapshot: Snapshot) -> list[str]:
    """The roots, and then JAX's options or the command that gets a compiler."""
    lines = _root_lines(status["roots"]) or ["no CUDA or cuDNN was found"]
    if options := status["jax_options"]:
        lines += ["options for JAX's build/build.py, from jaxlib 0.4.32 on:", f"  {shlex.join(options['hermetic'])}"]
        lines += ["options for an earlier jaxlib:", f"  {shlex.join(options['legacy'])}"]
        lines += _lines_about_lacking(options["lacking"], status, snapshot)
    if not any(found["compiler"] for found in status["roots"].values()):
        lines.append(f"to get a compiler: {snapshot.target.command('fix --build')}")
    return lines


def _lines_about_lacking(lacking: list[str], status: Json, snapshot: Snapshot) -> list[str]:
    """What JAX's build would miss, and the command that installs it if conda can. The view's name then changes."""
    if not lacking:
        return []
    lines = [f"JAX's build also needs {', '.join(lacking)}; install that, and then ask for the options again"]
    packages = [part.conda for part in map(part_with, lacking) if part]
    nvcc = snapshot.survey.selection.get("nvcc")
    if packages and status["roots"]["environment"]["compiler"] and nvcc and nvcc.origin == "conda":
        prefix = snapshot.survey.environment.conda_prefix
        lines.append(f"  {shlex.join(['conda', 'install', '-p', prefix, '-c', 'conda-forge', *packages])}")
    return lines


def _root_lines(roots: Json) -> list[str]:
    """A line for each root of CUDA or cuDNN that the environment or the system has."""
    lines = []
    for owner, found in roots.items():
        if found["cuda"]:
            remark = "" if found["compiler"] else " (no compiler)"
            lines.append(f"{owner}'s CUDA root: {found['cuda']}{remark}")
        if found["cudnn"]:
            lines.append(f"{owner}'s cuDNN root: {found['cudnn']}")
    return lines
