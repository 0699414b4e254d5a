import pytest

from tests.real.scenarios import scratch_folder
from tests.real.windows.wine import Wine


@pytest.fixture(scope="session")
def wine(built_channel):
    """A Windows machine whose base environment has conda and the built plugin."""
    with scratch_folder() as folder:
        machine = Wine(folder / "wine")
        try:
            machine.conda_create("base", ["python=3.13", "pip", "conda-gpu-env"], channels=[built_channel.as_uri()])
            yield machine
        finally:
            machine.stop()
