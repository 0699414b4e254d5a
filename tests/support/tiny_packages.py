"""Conda packages and wheels of a few bytes, in a channel and an index that real installers accept."""

import base64
import hashlib
import io
import json
import tarfile
import zipfile


def _sha256(content):
    return hashlib.sha256(content).hexdigest()


def add_conda_package(channel, name, version, files=None, build="0", depends=(), entry_points=None):
    """Add a package to the channel, and return its file. With `entry_points`, even none, it is noarch Python."""
    files = {path: text.encode() for path, text in (files or {f"share/{name}": f"{version} {build}"}).items()}
    index = {"name": name, "version": version, "build": build, "build_number": 0, "depends": list(depends)}
    index |= {"subdir": "noarch", "noarch": "generic" if entry_points is None else "python"}
    paths = [
        {"_path": path, "path_type": "hardlink", "sha256": _sha256(content), "size_in_bytes": len(content)}
        for path, content in files.items()
    ]
    info = {"index.json": index, "paths.json": {"paths": paths, "paths_version": 1}}
    if entry_points is not None:
        info["link.json"] = {"noarch": {"type": "python", "entry_points": entry_points}, "package_metadata_version": 1}
    members = {f"info/{file}": json.dumps(document).encode() for file, document in info.items()}
    archive = channel / "noarch" / f"{name}-{version}-{build}.tar.bz2"
    _write_tar(archive, members | {"info/files": "\n".join(files).encode()} | files)
    _add_to_repodata(archive, index)
    return archive


def _write_tar(archive, members):
    archive.parent.mkdir(parents=True, exist_ok=True)
    with tarfile.open(archive, "w:bz2") as tar:
        for path, content in members.items():
            member = tarfile.TarInfo(path)
            member.size = len(content)
            member.mode = 0o755 if path.startswith("bin/") else 0o644
            tar.addfile(member, io.BytesIO(content))


def _add_to_repodata(archive, index):
    content = archive.read_bytes()
    listing = archive.parent / "repodata.json"
    repodata = json.loads(listing.read_text()) if listing.exists() else {"info": {"subdir": "noarch"}, "packages": {}}
    checks = {"md5": hashlib.md5(content).hexdigest(), "sha256": _sha256(content), "size": len(content)}
    repodata["packages"][archive.name] = index | checks
    listing.write_text(json.dumps(repodata))


def add_wheel(index, name, version, files=None, requires=(), scripts=(), platform="any"):
    """Add a wheel to the index, and return its file. Each of the `files` is text or bytes."""
    module = name.replace("-", "_")
    info = f"{module}-{version}.dist-info"
    headers = [f"Name: {name}", f"Version: {version}", *(f"Requires-Dist: {line}" for line in requires)]
    members = dict(files or {f"{module}/__init__.py": f"VERSION = {version!r}\n"})
    members[f"{info}/METADATA"] = "\n".join(["Metadata-Version: 2.1", *headers, ""])
    members[f"{info}/WHEEL"] = f"Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-{platform}\n"
    if scripts:
        members[f"{info}/entry_points.txt"] = "[console_scripts]\n" + "".join(f"{s} = {module}:main\n" for s in scripts)
    rows = []
    for path, text in members.items():
        content = text if isinstance(text, bytes) else text.encode()
        digest = base64.urlsafe_b64encode(hashlib.sha256(content).digest()).rstrip(b"=").decode()
        rows.append(f"{path},sha256={digest},{len(content)}\n")
    members[f"{info}/RECORD"] = "".join([*rows, f"{info}/RECORD,,\n"])
    wheel = index / name / f"{module}-{version}-py3-none-{platform}.whl"
    wheel.parent.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(wheel, "w") as archive:
        for path, text in members.items():
            archive.writestr(path, text)
    links = "".join(f'<a href="{one.name}">{one.name}</a>\n' for one in sorted(wheel.parent.glob("*.whl")))
    (wheel.parent / "index.html").write_text(f"<!DOCTYPE html>\n<html><body>\n{links}</body></html>\n")
    return wheel
