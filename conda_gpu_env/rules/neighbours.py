"""What a package beside a framework can ask of it, and the faults that its version alone shows."""

from __future__ import annotations

from ..activation.frameworks import FRAMEWORKS
from ..activation.reading.versions import dotted, numbers
from ..findings import Finding, Severity
from ..table.neighbours import Neighbour

# Both lists are model-labelled. They spare common pins from holding up an edit; a package that is in neither does.
# These depend on no framework, and on nothing whose version a framework decides.
_STANDALONE = """
    addict av black click cython easydict einops fastapi filelock fire flake8 flask ftfy gdown git huggingface-hub
    hydra-core imageio-ffmpeg ipykernel ipython isort jinja2 joblib jupyter jupyterlab lmdb loguru mypy ninja notebook
    omegaconf packaging pillow pip pre-commit psutil pydantic pydub pytest python-dotenv pyyaml regex requests rich ruff
    safetensors sentencepiece setuptools six tabulate termcolor tiktoken tokenizers tqdm uvicorn wheel yacs
"""
STANDALONE = frozenset(_STANDALONE.split())
# These depend on no framework, but they limit NumPy or protobuf, or are compiled for a few Pythons only.
_NUMERIC = """
    datasets diffusers gradio h5py imageio librosa matplotlib numba numpy onnx opencv-contrib-python opencv-python
    opencv-python-headless pandas plyfile protobuf scikit-image scikit-learn scipy seaborn soundfile tensorboard
    tensorboardx transformers trimesh wandb
"""
NUMERIC = frozenset(_NUMERIC.split())


def has_ended_before(row: Neighbour, release: str) -> bool:
    """Whether the package's last release was built for an earlier series of its framework than this release's."""
    return bool(row.ended_at) and numbers(release)[: len(row.ended_at)] > row.ended_at


def how_it_ended(row: Neighbour) -> str:
    """A clause such as "torchtext ended at PyTorch 2.3"."""
    return f"{row.package} ended at {FRAMEWORKS[row.built_for].title} {dotted(row.ended_at)}"


def outlived(row: Neighbour, release: str) -> Finding:
    """The finding for a framework that is newer than any that a package beside it was built for."""
    title = FRAMEWORKS[row.built_for].title
    return Finding(
        "version-skew",
        "error",
        f"{how_it_ended(row)}, and has no build for {title} {release}.",
        consequence=f"Importing {row.package} will fail, or leave out its compiled parts.",
        remedy=f"Do without {row.package}, or ask for {title} {dotted(row.ended_at)}.",
    )


def built_from_source(row: Neighbour) -> Finding:
    """The warning for a package that the installer would have to compile against a framework."""
    title = FRAMEWORKS[row.built_for].title
    return Finding(
        "no-wheel",
        "warning",
        f"{row.package} has no wheel on PyPI, so it builds from source. That needs {title} first, and an nvcc.",
        consequence=f"Installed in one step with {title}, its build will fail.",
        remedy=f"Install the rest first, and then run: pip install --no-build-isolation {row.package}",
    )


def other_cuda(row: Neighbour, label: str, supplier: str, its_cuda: int, severity: Severity) -> Finding:
    """The finding for a package that opens the libraries of another CUDA major than the framework brings."""
    return Finding(
        "library-missing",
        severity,
        f"{label} opens the libraries of CUDA {row.cuda}, and {supplier} brings only those of CUDA {its_cuda}.",
        consequence=f"It will fail on the GPU, unless the system has libcublas.so.{row.cuda}.",
        remedy=f"Choose a build of the framework for CUDA {row.cuda}.",
    )


def other_cudnn(row: Neighbour, label: str, supplier: str, its_cudnn: int, severity: Severity) -> Finding:
    """The finding for a package that opens another major of cuDNN than the framework brings."""
    return Finding(
        "cudnn-missing",
        severity,
        f"{label} opens cuDNN {row.cudnn}, and {supplier} brings only cuDNN {its_cudnn}.",
        consequence=f"It will abort at its first convolution, unless the system has cuDNN {row.cudnn}.",
        remedy=f"Choose releases of the two for one major of cuDNN, or the newest {row.package}.",
    )
