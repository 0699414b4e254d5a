"""Where TensorFlow's XLA finds libdevice without the hooks."""

import pytest

from tests.support.checking import findings_in
from tests.support.prefixes import Prefix


@pytest.mark.parametrize(("version", "found"), [("2.18.0", False), ("2.19.1", True)])
def test_from_2_19_it_searches_the_environments_prefix(tmp_path, version, found):
    prefix = Prefix(tmp_path).conda_cuda("12.6").conda_cudnn("9.7.1").tensorflow(version, "12.5", "9")
    assert ("libdevice-not-found" not in [finding.id for finding in findings_in(prefix)]) == found
