"""The compatibility table: what each CUDA, cuDNN, GPU and framework build needs. The rows are in data/table."""

from .files import load_table
from .lookup import Table
from .rows import FRAMEWORKS, Architectures, Build, CudaRelease, Fault

__all__ = ["FRAMEWORKS", "Architectures", "Build", "CudaRelease", "Fault", "Table", "load_table"]
