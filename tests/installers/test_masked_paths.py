"""A folder that conda or mamba masked as if it were a token."""

import pytest

from conda_gpu_env.installers.masked_paths import unmasked


@pytest.mark.parametrize(
    ("masked", "home", "path"),
    [
        ("t/*****/pkgs", "t/tsmith", "t/tsmith/pkgs"),
        ("t/*****/not/made/yet", "t/tsmith", "t/tsmith/not/made/yet"),
        ("t/*****.jones/pkgs", "t/t.jones", "t/t.jones/pkgs"),
        ("t/<TOKEN>/channel", "elsewhere", "t/taylor/channel"),
        ("t/*****/unknown", "elsewhere", "t/*****/unknown"),
    ],
)
def test_a_masked_folder_is_found_again(tmp_path, masked, home, path):
    for folder in ("taylor/pkgs", "taylor/channel", "tsmith/pkgs", "t.jones/pkgs"):
        (tmp_path / "t" / folder).mkdir(parents=True)
    assert unmasked(f"{tmp_path}/{masked}", [f"{tmp_path}/{home}"]) == f"{tmp_path}/{path}"
