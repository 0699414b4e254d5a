"""Advice for a fault of software that has nothing to do with GPUs."""

import pytest

from conda_gpu_env.logs import diagnose_text


@pytest.mark.parametrize(("module", "is_advised"), [("_novel", False), ("_pywrap_tensorflow_internal", True)])
def test_pins_is_advised_for_a_dll_only_if_it_is_a_frameworks(module, is_advised):
    log = f"ImportError: DLL load failed while importing {module}: The specified module could not be found."
    assert ("pins" in diagnose_text(log)[0].remedy) == is_advised
