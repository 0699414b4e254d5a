"""The compatibility table: what each CUDA, cuDNN, GPU and framework build needs. The rows are in data/table."""

from .files import load_table
from .lookup import Table
from .rows import LISTED_FRAMEWORKS, Architectures, BuildRow, CudaRelease, KnownFault

__all__ = ["LISTED_FRAMEWORKS", "Architectures", "BuildRow", "CudaRelease", "KnownFault", "Table", "load_table"]
