"""The one splitter of conda specs. tests/envfile/test_files.py holds their meaning to conda's own parser."""

import pytest

from conda_gpu_env.rules.conda_spec import split_conda_spec


@pytest.mark.parametrize(
    ("spec", "parts"),
    [
        (" cudnn ", ("", "cudnn", "*", "")),
        ("cudnn=8.1", ("", "cudnn", "8.1.*", "")),
        ("cudnn=8.1|9.0", ("", "cudnn", "8.1.*|9.0", "")),
        ("cudnn==8.1", ("", "cudnn", "8.1", "")),
        ("cudnn=8.1=h0_0", ("", "cudnn", "8.1", "h0_0")),
        ("cudnn >= 8.9, <9", ("", "cudnn", ">=8.9,<9", "")),
        ("pytorch=2.5.1|2.4.0=*cuda*", ("", "pytorch", "2.5.1|2.4.0", "*cuda*")),
        ("conda-forge::pytorch * cuda*", ("conda-forge", "pytorch", "*", "cuda*")),
        ("numpy[version='>=1.22,<2', build=py*, channel=mine]", ("mine", "numpy", ">=1.22,<2", "py*")),
    ],
)
def test_each_notation_gives_the_same_parts(spec, parts):
    assert split_conda_spec(spec) == parts


def test_text_that_names_no_package_is_refused():
    with pytest.raises(ValueError, match="is not a conda package spec"):
        split_conda_spec(">=1.2")
