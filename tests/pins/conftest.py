import pytest

from tests.support.dated_table import DATED_TABLE, write_table


@pytest.fixture(scope="session")
def _dated_table_folder(tmp_path_factory):
    # Writing the files also has the tests' shared TABLE read the shipped ones, before `dated_table` hides them.
    folder = tmp_path_factory.mktemp("dated-table")
    write_table(DATED_TABLE, folder)
    return folder


@pytest.fixture
def dated_table(_dated_table_folder, monkeypatch):
    """Has `load_table` give the table as it stood at fixed releases, so that a refresh changes no answer."""
    monkeypatch.setattr("conda_gpu_env.table.files.SHIPPED", str(_dated_table_folder))
