"""Small real projects of uv's and pixi's, on a Workshop's own index and channel."""

import subprocess
import sys
import textwrap

from tests.support.tiny_packages import add_conda_package
from tests.support.tools import tool
from tests.support.workshop import PYTHON, SITE, Workshop


class Project(Workshop):
    """A workshop whose environment a tool makes from the manifest in `self.project`."""

    def make_environment(self, maker):
        self.project = self.folder / "my project é"
        self.project.mkdir()
        self.environ |= {"UV_PYTHON": sys.executable, "UV_PYTHON_DOWNLOADS": "never", "UV_NO_CONFIG": "0"}

    def write(self, name, text):
        """Write one of the project's files. {index} and {channel} stand for the workshop's."""
        text = textwrap.dedent(text).replace("{index}", self.index.as_uri()).replace("{channel}", self.channel.as_uri())
        (self.project / name).parent.mkdir(parents=True, exist_ok=True)
        (self.project / name).write_text(text)

    def call(self, program, *words):
        """Run uv or pixi in the project, as the user would, and return what it says."""
        settings = {"cwd": self.project, "env": self.environ, "capture_output": True, "text": True}
        result = subprocess.run([tool(program), *words], **settings)
        assert result.returncode == 0, result.stdout + result.stderr
        return result.stdout + result.stderr

    def move_to(self, prefix):
        """Have the commands work on this environment of the project."""
        self.prefix = self.project / prefix
        self.site = self.prefix / SITE

    def files(self):
        """The content of each of the project's own files."""
        paths = [path for path in self.project.rglob("*") if not {".venv", ".pixi"} & set(path.parts)]
        return {str(path.relative_to(self.project)): path.read_bytes() for path in paths if path.is_file()}

    def wheels(self):
        """The version of each installed wheel."""
        return dict(path.stem.split("-") for path in self.site.glob("*.dist-info"))

    def uv_sync(self, manifest, *options):
        """Write pyproject.toml, and make its environment."""
        self.write("pyproject.toml", manifest)
        self.call("uv", "sync", *options)
        self.move_to(".venv")

    def pixi_install(self, manifest, environment="default", name="pixi.toml"):
        """Write pixi's manifest, and make one of its environments."""
        self.write(name, manifest)
        self.call("pixi", "install", "--environment", environment)
        self.move_to(f".pixi/envs/{environment}")

    def add_python_that_runs(self):
        """Give the channel a Python for pixi to install wheels with. It is this one, as a venv."""
        files = {
            f"bin/python{PYTHON}": f'#!/bin/bash\nexec -a "$0" {sys.executable} "$@"\n',
            "pyvenv.cfg": f"home = {sys.base_prefix}/bin\n",
            f"{SITE}/README.txt": "",
        }
        files["bin/python"] = files[f"bin/python{PYTHON}"]
        add_conda_package(self.channel, "python", f"{PYTHON}.1", files)
