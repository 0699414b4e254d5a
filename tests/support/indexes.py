"""A small index of wheels and source archives with real projects' names, for the real uv to solve against."""

import io
import tarfile
import zipfile


class Index:
    """A folder in the form of PyPI's simple index. A source archive leaves a file named `built` if its code runs."""

    def __init__(self, folder):
        self.folder = folder
        self.url = folder.as_uri()
        self.built = folder / "built"

    def wheel(self, name, version, *needs, pythons=(), extras=()):
        """Add a release: one pure wheel, or one for each of the `pythons`, such as "311", on Linux."""
        stem = f"{name.replace('-', '_')}-{version}"
        for tag in [f"cp{each}-cp{each}-manylinux_2_17_x86_64" for each in pythons] or ["py3-none-any"]:
            with zipfile.ZipFile(self._new_file(name, f"{stem}-{tag}.whl"), "w") as wheel:
                wheel.writestr(f"{stem}.dist-info/METADATA", _metadata(name, version, needs, extras))
                wheel.writestr(f"{stem}.dist-info/WHEEL", f"Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: {tag}\n")
                wheel.writestr(f"{stem}.dist-info/RECORD", "")

    def source(self, name, version, *needs, requires_txt="", code="own.py"):
        """Add a source archive, whose build needs nothing from an index."""
        stem = f"{name.replace('-', '_')}-{version}"
        files = {
            "PKG-INFO": _metadata(name, version, needs, extras=()),
            "pyproject.toml": '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]\n',
            "backend.py": f"open({str(self.built)!r}, 'w')\n",
            f"src/{code}": "",
            "src/own.egg-info/requires.txt": requires_txt,
        }
        with tarfile.open(self._new_file(name, f"{stem}.tar.gz"), "w:gz") as archive:
            for path, text in files.items():
                member = tarfile.TarInfo(f"{stem}/{path}")
                member.size = len(text)
                archive.addfile(member, io.BytesIO(text.encode()))

    def _new_file(self, project, name):
        folder = self.folder / project
        folder.mkdir(parents=True, exist_ok=True)
        with open(folder / "index.html", "a") as page:
            page.write(f'<a href="{name.replace("+", "%2B")}">{name}</a>\n')
        return folder / name


def _metadata(name, version, needs, extras):
    headers = ["Metadata-Version: 2.1", f"Name: {name}", f"Version: {version}"]
    headers += [f"Provides-Extra: {extra}" for extra in extras]
    return "\n".join([*headers, *(f"Requires-Dist: {need}" for need in needs), ""])


def add_projects(index):
    """Add some releases of PyTorch, with made-up packages that stand to it as well-known ones do."""
    old, new = ("310", "311"), ("310", "311", "312", "313")
    for version, triton, vision, pythons in [
        ("2.1.2", "2.1.0", "0.16.2", old),
        ("2.4.1", "3.0.0", "0.19.1", new[:3]),
        ("2.8.0", "3.4.0", "0.23.0", new),
        ("2.9.1", "3.5.1", "0.24.1", new),
        ("2.10.0", "3.6.0", "0.25.0", new),
        ("2.12.0", "3.7.0", "0.27.0", new),
    ]:
        index.wheel("torch", version, f"triton=={triton}", pythons=pythons)
        index.wheel("triton", triton)
        index.wheel("torchvision", vision, f"torch=={version}", "numpy")
    for version in ("2.4.1", "2.8.0"):
        index.wheel("torchaudio", version, f"torch=={version}")
    index.wheel("torchaudio", "2.11.0")
    for version in ("1.26.4", "2.1.3"):
        index.wheel("numpy", version)
    index.wheel("serving", "0.1", "torch>=1")
    for version, torch in [("1.0", "2.1.2"), ("1.5", "2.4.1"), ("2.0", "2.9.1"), ("3.0", "2.12.0")]:
        index.wheel("serving", version, f"torch=={torch}")
    index.wheel("old-serving", "0.1", "torch", "numpy")
    index.wheel("old-serving", "0.6", "torch==2.4.1", "numpy<2")
    index.wheel("chat", "1.0", "serving==1.5")
    index.wheel("jax", "0.4.20")
    index.wheel("jaxlib", "0.4.20")
    index.wheel("jaxlib", "0.4.38")
    index.wheel("layers", "1.0", "jax", "jaxlib")
    index.wheel("stats", "1.0", "numpy<2")
    index.wheel("imaging", "4.1", "numpy")
    index.wheel("imaging", "4.2", "numpy>=2")
    index.wheel("plain", "1.0")
    index.wheel("plain", "2.0")
    index.wheel("ctranslate2", "4.7.0")
    index.wheel("nvidia-cublas-cu12", "12.8.4.1")
    index.wheel("transcriber", "1.2", "ctranslate2")
    index.source("speech", "1.0", "torch", "triton<3")
    index.wheel("quantizer", "1.0", "torch==2.4.1")
    index.source("quantizer", "2.0", requires_txt="torch\n\n[dev]\nabsent\n\n[:sys_platform == 'win32']\nabsent\n")
    index.source("grammar", "4.9")
    index.wheel("config", "1.0", "torch==2.1.2")
    index.wheel("config", "2.0", "grammar==4.9")
    index.wheel("compiled", "1.0", pythons=("310",))
    index.source("compiled", "1.0", code="own.c")
    index.source("flash-attn", "2.8.3", "torch", code="own.cu")
