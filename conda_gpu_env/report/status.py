"""What CUDA an environment has and what activation does with it, as JSON values and as text."""

from __future__ import annotations

import os
from typing import Any

from ..activation.frameworks.build import Build
from ..activation.nvidia.components import COMPONENTS, component_of
from ..activation.preview import describe_settings
from ..activation.reading.versions import dotted
from ..observe.snapshot import Snapshot
from ..resolve.loader import Place
from ..resolve.resolution import copy_at, resolve, version_at
from ..table import Table

Json = dict[str, Any]


def _file(place: Place, snapshot: Snapshot) -> Json:
    copy = copy_at(place.path, snapshot)
    return {
        "path": f"{copy.folder}/{os.path.basename(place.path)}" if copy else place.path,
        "via": place.via,
        "version": dotted(version_at(place.path, snapshot)) or None,
        "package": copy.package or None if copy else None,
    }


def _resolved(build: Build, snapshot: Snapshot, table: Table) -> list[Json]:
    resolution = resolve(build, snapshot, table, snapshot.variables)
    searches = [(name, load.winner, load.losers) for name, load in resolution.loads.items() if component_of(name)]
    for name, search in (("libdevice.10.bc", resolution.libdevice), ("ptxas", resolution.ptxas)) if build.xla else ():
        searches.append(
            (name, search.winner, tuple(place for place in search.trail if snapshot.disk.exists(place.path)))
        )
    entries = []
    for name, winner, losers in searches:
        unsearched = (
            Place(f"{copy.folder}/{name}", "not searched") for copy in snapshot.survey.copies if name in copy.names
        )
        others: dict[str, Place] = {}
        for place in (*losers, *unsearched):
            others.setdefault(snapshot.disk.real(place.path), place)
        others.pop(snapshot.disk.real(winner.path) if winner else "", None)
        lost = [_file(place, snapshot) for place in others.values()]
        entries.append({"name": name, "winner": winner and _file(winner, snapshot), "losers": lost})
    return entries


def _cudnn_root(library: str) -> str:
    """The folder above lib/, lib64/ or lib/<triplet>/."""
    folder = os.path.dirname(library)
    root = os.path.dirname(os.path.dirname(folder) if folder.endswith("-linux-gnu") else folder)
    return "/usr" if root == "/" else root


def _roots(snapshot: Snapshot) -> Json:
    """A build from source asks for CUDA and for cuDNN separately."""
    survey, system, view = snapshot.survey, snapshot.preview.system, snapshot.preview.view_path
    own = survey.selection.get("cudnn")
    toolkit = system.fitting_toolkit(survey.selection.cuda, compiler=True) or system.fitting_toolkit(())
    cudnn = system.find_cudnn(None, toolkit)
    return {
        "environment": {
            "cuda": view if survey.selection.get("cudart") or survey.view.has_compiler else None,
            "compiler": survey.view.has_compiler,
            "cudnn": own.root if own else None,
        },
        "system": {
            "cuda": toolkit.root if toolkit else None,
            "compiler": bool(toolkit and toolkit.compiler),
            "cudnn": _cudnn_root(cudnn) if cudnn else None,
        },
    }


def status_as_json(snapshot: Snapshot, table: Table, verbose: bool) -> Json:
    survey, preview, activation = snapshot.survey, snapshot.preview, snapshot.activation()
    frameworks = [
        {
            "name": build.key,
            "title": build.title,
            "version": build.version,
            "origin": build.origin,
            "gpu": build.gpu,
            "cuda": dotted(build.cuda) or None,
            "cudnn": dotted(build.cudnn) or None,
            **({"libraries": _resolved(build, snapshot, table)} if verbose and build.gpu else {}),
        }
        for build in survey.all_builds
    ]
    components = [
        {
            "name": copy.component,
            "path": copy.path,
            "package": copy.package or None,
            "version": copy.version or None,
            "origin": copy.origin,
            "in_view": copy in survey.selection.copies,
        }
        for copy in survey.copies
    ]
    return {
        "prefix": snapshot.target.prefix,
        "hooks": "absent" if not snapshot.hooks_present else "off" if snapshot.hooks_off else "installed",
        "cuda": dotted(survey.selection.cuda) or None,
        "view": preview.view_path if survey.view.links else None,
        "builds": frameworks,
        "components": components,
        "variables": {
            name: {"action": action or "withheld", "value": value or None, "reason": reason}
            for name, reason, action, value in activation.settings
        },
        "set_by": "start-up hook" if survey.environment.is_venv else "activation",
        "roots": _roots(snapshot),
        "missing": activation.message or None,
    }


def _framework_lines(framework: Json) -> list[str]:
    needs = ", ".join(
        f"{title} {framework[key]}" for key, title in (("cuda", "CUDA"), ("cudnn", "cuDNN")) if framework[key]
    )
    kind = (f"built for {needs}" if needs else "a GPU build") if framework["gpu"] else "not a CUDA build"
    lines = [f"  {framework['title']} {framework['version']} from {framework['origin']}, {kind}"]
    for entry in framework.get("libraries", ()):
        lines.append(f"    {entry['name']}" + ("" if entry["winner"] else ": not found"))
        for word, file in (("wins", entry["winner"]), *(("lost", loser) for loser in entry["losers"])):
            if file:
                about = ", ".join(filter(None, (file["version"], file["package"], file["via"])))
                lines.append(f"      {word}  {file['path']} ({about})")
    return lines


def _package_lines(components: list[Json]) -> list[str]:
    titles: dict[tuple[str, bool], list[str]] = {}
    for item in components:
        package = f"{item['package']} {item['version']}" if item["package"] else os.path.dirname(item["path"])
        title = COMPONENTS[item["name"]].title if item["name"] in COMPONENTS else item["name"]
        titles.setdefault((package, item["in_view"]), []).append(title.removeprefix("the "))
    ordered = sorted(titles.items(), key=lambda entry: (not entry[0][1], entry[0][0]))
    return [
        f"  {package}: {', '.join(names)}{'' if used else ' (not in the view)'}" for (package, used), names in ordered
    ]


def _variables_heading(status: Json, snapshot: Snapshot) -> str:
    heading = "Activation"
    if status["set_by"] != "activation":
        heading = "Inside Python, when it imports a GPU package (a venv's activate script sets none of these)"
    if status["hooks"] == "off":
        return f"{heading}, if GPU_ENV_HOOKS did not turn the hooks off"
    if snapshot.hooks_are_older:
        return f"{heading}, once gpu-env-hooks is updated (the installed release may set other values)"
    if status["hooks"] == "absent":
        return f"{heading}, once the hooks are installed ({snapshot.target.command('fix')})"
    return heading


def status_sections(status: Json, snapshot: Snapshot) -> list[tuple[str, list[str]]]:
    """Each heading with its lines."""
    variables = describe_settings(snapshot.activation().settings)
    roots = []
    for where, found in status["roots"].items():
        roots += [f"  {where}'s CUDA root: {found['cuda']}{'' if found['compiler'] else ' (no compiler)'}"] * bool(
            found["cuda"]
        )
        roots += [f"  {where}'s cuDNN root: {found['cudnn']}"] * bool(found["cudnn"])
    return [
        ("Environment", [f"  {status['prefix']}"]),
        ("Frameworks", [line for item in status["builds"] for line in _framework_lines(item)] or ["  none"]),
        ("NVIDIA's files", _package_lines(status["components"]) or ["  none"]),
        (_variables_heading(status, snapshot), [f"  {line}" for line in variables]),
        ("For building from source", roots or ["  no CUDA or cuDNN was found"]),
        *([("Missing", [f"  {status['missing']}"])] if status["missing"] else []),
    ]
