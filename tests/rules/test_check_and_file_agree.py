"""`check` and `check -f`, given the same packages and host, agree on every rule that they share.

Each example is drawn from the table, then both installed into a made-up environment and written as a file that pins
every package. The two must give the same findings, with the same severities and the same summaries.
"""

import collections
import re
import tempfile
from pathlib import Path
from typing import NamedTuple

import pytest
from hypothesis import given
from hypothesis import strategies as st

from conda_gpu_env.activation.reading.versions import dotted, numbers
from conda_gpu_env.rules.candidates import candidates
from conda_gpu_env.rules.constraint import ANY, Constraint
from conda_gpu_env.rules.machine import Machine, machine_of
from conda_gpu_env.rules.spelling import cudnn_releases
from tests.support.checking import findings_in
from tests.support.pins import TABLE, environment, findings_of, host
from tests.support.prefixes import SONAMES, Prefix, write
from tests.support.properties import seeded

DRIVERS = ["580.95.05"] * 4 + ["570.124.06", "535.104.05", "525.60.13", "470.82.01"]
GPUS = ["A100"] * 3 + ["RTX 4090", "H100", "T4", "V100", "GTX 1080", "K80", "RTX 5090"]

# The PyTorch that each torchvision requires.
TORCH_FOR = {
    row["torchvision"].removeprefix("=="): row["torch"]
    for _, row in TABLE.confirmed.rows_of("companions")
    if row["torchvision"].startswith("==")
}

# Each shared rule, by the words of its summary.
RULES = {
    "driver": r"which needs driver",
    "kernels": r"and none that runs on",
    "PTX": r"has only CUDA \S+ PTX",
    "cuDNN's range": r"would load cuDNN \S+, and (needs|refuses)",
    "cuDNN on several GPUs": r"On several GPUs",
    "cuDNN and the GPU": r"which has dropped",
    "no ptxas": r"at run time with ptxas",
    "old ptxas": r"would use ptxas",
    "caps": r"and would import",
    "jaxlib": r"does not work with jaxlib",
    "plugin": r"must be the same release as jaxlib",
    "companions": r"is built for another release",
    "known faults": r"has a known fault",
}
# After one of these a file is judged no further, because the next build may need other packages.
NEEDS_ANOTHER_BUILD = {"driver", "kernels", "PTX", "jaxlib", "plugin", "companions"}


class Packages(NamedTuple):
    """A framework's release, and the versions of what is installed beside it. An empty version is left out."""

    candidate: object
    python: str
    cudnn: str = ""
    ptxas: str = ""
    numpy: str = ""
    protobuf: str = ""
    jax: str = ""
    plugin: str = ""
    torchvision: str = ""

    @property
    def row(self):
        return self.candidate.build

    @property
    def cuda(self):
        """The release of CUDA's libraries: the newest of the build's major, as an installer would take."""
        return dotted(max(cuda for cuda in TABLE.cuda_releases if cuda[0] == self.row.cuda[0]))

    def as_file(self):
        version, major = self.candidate.version, self.row.cuda[0]
        if self.row.framework == "torch":
            lines = [f"torch=={version}"]
        else:
            lines = [f"nvidia-cublas-cu{major}", f"nvidia-cudnn-cu{major}=={self.cudnn}"]
            lines.append(f"jaxlib=={version}" if self.jax else f"tensorflow=={version}")
        others = {
            f"nvidia-cuda-nvcc-cu{major}": self.ptxas and f"{self.ptxas}.89",
            "numpy": self.numpy,
            "protobuf": self.protobuf,
            "jax": self.jax,
            f"jax-cuda{major}-plugin": self.plugin,
            "torchvision": self.torchvision,
        }
        lines += [f"{name}=={pinned}" for name, pinned in others.items() if pinned]
        return environment([f"python={self.python}"], lines)

    def install(self, path):
        """The made-up binaries state no architectures, so the row's count. Metadata is as the real wheels' is."""
        prefix, row, version = Prefix(path, version=self.python), self.row, self.candidate.version
        if row.framework == "torch":
            prefix.torch(version, dotted(row.cuda), self.cudnn, architectures=())
            write(prefix.site / "torch/version.py", f"__version__ = '{version}'\ncuda = '{dotted(row.cuda)}'\n")
        elif row.framework == "jax":
            prefix.jax(version, row.cuda[0], dotted(row.cudnn[:2]), self.plugin)
            (prefix.site / f"jax-{version}.dist-info").rename(prefix.path / "replaced")
            prefix.distribution("jax", self.jax)
        else:
            requires = [f"nvidia-cudnn-cu{row.cuda[0]}>={dotted(row.cudnn)}; extra == 'and-cuda'"]
            prefix.tensorflow(version, dotted(row.cuda), str(row.cudnn[0]), requires, architectures=())
        prefix.wheels(self.cuda, self.cudnn)
        if self.ptxas:
            prefix.nvcc_wheel(self.ptxas)
        if self.numpy:
            prefix.distribution("numpy", self.numpy)
        if self.protobuf:
            prefix.distribution("protobuf", self.protobuf)
        if self.torchvision:
            prefix.distribution("torchvision", self.torchvision, [f"torch=={TORCH_FOR[self.torchvision]}"])
        return prefix


def releases_of(framework):
    """The wheels on PyPI that the made-up environments can imitate, and whose rows are confirmed."""
    return [
        each
        for each in candidates(TABLE, framework, "pypi", Machine())
        if each.build.cuda >= (11, 2)
        and each.build.cuda[0] in (SONAMES if framework == "torch" else (11, 12))
        and not each.build.index_url
        and not each.build.unconfirmed
        and each.version == dotted(numbers(each.version))
    ]


def neighbours(version, versions):
    """Mostly the version itself, and sometimes one that is close to it."""
    ordered = sorted({version, *versions}, key=numbers)
    position = ordered.index(version)
    return st.sampled_from([version] * 6 + ordered[max(position - 2, 0) : position + 2])


@st.composite
def packages(draw):
    framework = draw(st.sampled_from(["jax", "tensorflow", "torch"]))
    candidate = draw(st.sampled_from(releases_of(framework)))
    row, version = candidate.build, candidate.version
    drawn = Packages(candidate, python=dotted(max(candidate.pythons)), cudnn=dotted(row.cudnn))
    if "numpy" in row.caps:
        drawn = drawn._replace(numpy=draw(st.sampled_from(numpys_for(candidate))))
    if "protobuf" in row.caps:
        drawn = drawn._replace(protobuf=draw(st.sampled_from(["3.20.3", "4.21.0"])))
    if framework == "torch":
        paired = TABLE.companions(version).get("torchvision", "").removeprefix("==")
        if paired in TORCH_FOR:
            drawn = drawn._replace(torchvision=draw(neighbours(paired, TORCH_FOR)))
        return drawn
    cudnns = [each for each in cudnn_releases(TABLE, "pip", row.cuda[0], ANY) if numbers(each)[0] == row.cudnn[0]]
    ptxases = [dotted(cuda) for cuda in TABLE.cuda_releases if cuda[0] == row.cuda[0]]
    ptxas = draw(st.sampled_from(["", ptxases[-1], ptxases[-1], ptxases[2]]))
    drawn = drawn._replace(cudnn=draw(st.sampled_from(cudnns)), ptxas=ptxas)
    if framework == "jax":
        plugins = [each.version for each in releases_of("jax")]
        jaxes = map(dotted, TABLE.jax_parts)
        drawn = drawn._replace(jax=draw(neighbours(version, jaxes)), plugin=draw(neighbours(version, plugins)))
    return drawn


def numpys_for(candidate):
    """The releases that exist for its newest Python, and that its own metadata allows."""
    allowed = Constraint.from_pip(candidate.build.requires.get("numpy", ""))
    releases = TABLE.releases_of("numpy")
    usable = [each.version for each in releases if max(candidate.pythons) in each.pythons["linux-64"]]
    return list(filter(allowed.allows, usable))[::-3]


@st.composite
def hosts(draw):
    return host(draw(st.sampled_from(DRIVERS)), *draw(st.lists(st.sampled_from(GPUS), min_size=1, max_size=2)))


def by_shared_rule(findings):
    """Each finding of a shared rule, as that rule's name, the id, the severity and the summary."""
    shared = set()
    for finding in findings:
        for rule, words in RULES.items():
            if re.search(words, finding.summary):
                # The summary of a missing ptxas ends by saying where it was looked for.
                summary = finding.summary.partition(", and ")[0] if rule == "no ptxas" else finding.summary
                shared.add((rule, finding.id, finding.severity, summary))
    return shared


def compare(drawn, where):
    """Asserts that the two agree, and returns the rules that found something."""
    text = drawn.as_file()
    of_file = findings_of(text, machine_of(TABLE, where))
    with tempfile.TemporaryDirectory() as folder:
        prefix = drawn.install(Path(folder))
        without_hooks = by_shared_rule(findings_in(prefix, where))
        of_environment = findings_in(prefix.fixed(), where)
    in_file, installed = by_shared_rule(of_file), by_shared_rule(of_environment)
    story = f"{text}{where}"
    assert "not-verified" not in [finding.id for finding in of_file], story  # or it would pass by not looking

    # A file can't tell whether it will get the hooks, so it warns of the error that there would be without them.
    for rule, finding_id, severity, summary in list(in_file):
        if rule == "known faults" and severity == "warning":
            assert (rule, finding_id, "error", summary) in without_hooks, story
            installed.add((rule, finding_id, severity, summary))

    if any("compiles at run time, and no CUDA before" in finding.summary for finding in of_file):
        # A file is refused a build that no compiler can serve. Once it is installed, its ptxas is what is judged.
        assert {"ptxas-too-old", "ptxas-missing"} & {finding.id for finding in of_environment}, story
    elif any(rule in NEEDS_ANOTHER_BUILD and severity == "error" for rule, _, severity, _ in installed):
        assert in_file <= installed, story
        assert any(severity == "error" for _, _, severity, _ in in_file), story
    else:
        assert in_file == installed, story
    return {rule for rule, *_ in in_file & installed}


def test_they_agree_on_packages_and_hosts_from_the_table():
    agreed = collections.Counter()

    @seeded
    @given(packages(), hosts())
    def run(drawn, where):
        agreed.update(compare(drawn, where))

    run()
    assert len(agreed) > len(RULES) / 2, agreed  # the examples must reach the rules


def release(framework, version):
    return next(each for each in releases_of(framework) if each.version == version)


JAX = Packages(release("jax", "0.6.2"), "3.12", "9.10.2.21", "12.9", jax="0.6.2", plugin="0.6.2")
JAX_0_4_35 = JAX._replace(candidate=release("jax", "0.4.34"), jax="0.4.35", plugin="0.4.35")
TENSORFLOW = Packages(release("tensorflow", "2.10.1"), "3.10", "8.9.6.50", "11.8", "1.26.4")
TORCH = Packages(release("torch", "2.5.1"), "3.12", "9.1.0.70", torchvision="0.20.1")
EXAMPLES = {
    "driver": (TORCH, host("470.82.01", "A100")),
    "kernels": (TORCH, host("580.95.05", "RTX 5090")),
    "PTX": (JAX_0_4_35._replace(jax="0.4.34", plugin="0.4.34"), host("525.60.13", "RTX 5090")),
    "cuDNN's range": (JAX._replace(cudnn="9.1.0.70"), host("580.95.05", "A100")),
    "cuDNN on several GPUs": (JAX._replace(cudnn="9.8.0.87"), host("580.95.05", "A100", "A100")),
    "cuDNN and the GPU": (JAX._replace(cudnn="9.12.0.46"), host("580.95.05", "V100")),
    "no ptxas": (TENSORFLOW._replace(ptxas=""), host("580.95.05", "A100")),
    "old ptxas": (JAX._replace(ptxas="12.4"), host("580.95.05", "RTX 5090")),
    "caps": (TENSORFLOW._replace(numpy="2.0.2"), host("580.95.05", "A100")),
    "jaxlib": (JAX._replace(jax="0.7.0"), host("580.95.05", "A100")),
    "plugin": (JAX._replace(plugin="0.6.1"), host("580.95.05", "A100")),
    "companions": (TORCH._replace(torchvision="0.19.1"), host("580.95.05", "A100")),
    "known faults": (JAX_0_4_35, host("580.95.05", "A100")),  # its parts are a release apart, as its extra has them
}


@pytest.mark.parametrize("rule", RULES)
def test_each_shared_rule_speaks_alike_in_both(rule):
    assert compare(*EXAMPLES[rule]) == {rule}


@pytest.mark.parametrize("sound", [JAX, TENSORFLOW, TORCH])
def test_both_pass_a_sound_set(sound):
    assert compare(sound, host("580.95.05", "A100")) == set()
