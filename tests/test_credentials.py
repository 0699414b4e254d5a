"""Which parts of a text count as secrets, and how they are masked."""

import pytest

from conda_gpu_env.credentials import without_secrets


@pytest.mark.parametrize(
    ("text", "masked"),
    [
        ("https://ada:hunter2@mirror.example/simple", "https://****@mirror.example/simple"),
        ("git+https://hunter2@git.example/a/b.git@v1", "git+https://****@git.example/a/b.git@v1"),
        ("https://hunter2:x-oauth-basic@git.example", "https://****@git.example"),
        ("https://ada@corp.example:hun@ter2@mirror.example/", "https://****@mirror.example/"),
        ("https://ada:hun/ter2@mirror.example/simple", "https://****@mirror.example/simple"),
        ("export A=1 HF_TOKEN='hunter 2' B=2", "export A=1 HF_TOKEN=**** B=2"),
        ("ssh://ada:hunter2@git.example/a", "ssh://****@git.example/a"),
        ("https://mirror.example/t/ab-12_cd/main/noarch", "https://mirror.example/t/****/main/noarch"),
        ("http://127.0.0.1:80/conda/t/hunter2", "http://127.0.0.1:80/conda/t/****"),
        ("  - mirror.example/t/hunter2/main", "  - mirror.example/t/****/main"),
        ("'https://a:b@mirror.example/t/hunter2/x'", "'https://****@mirror.example/t/****/x'"),
        (
            "https://a.example/t/one/x,https://b.example/t/two/x",
            "https://a.example/t/****/x,https://b.example/t/****/x",
        ),
        (
            "https://a.example/x.whl?v=2&private_token=hunter2#egg=x",
            "https://a.example/x.whl?v=2&private_token=****#egg=x",
        ),
        ("https://a.example/x?X-Amz-Signature=ab12&sig=cd%3D", "https://a.example/x?X-Amz-Signature=****&sig=****"),
    ],
)
def test_each_kind_of_secret_is_masked(text, masked):
    assert without_secrets(text) == masked
    assert without_secrets(masked) == masked


@pytest.mark.parametrize(
    "text",
    [
        "/homes/t/tsmith/envs/tf",
        "/net/files.example/t/tsmith/envs/tf",
        "file:///homes/t/tsmith/channel",
        "file://localhost/homes/t/tsmith/channel",
        "git+ssh://git@git.example/a/b.git@v1",
        "git+https://git.example:8443/a/b.git@v1",
        "torch @ https://mirror.example/torch-2.1.0%2Bcu118.whl#sha256=ab12",
        "https://mirror.example/simple is ada@corp.example's, like /homes/t/tsmith",
    ],
)
def test_text_with_no_secret_is_unchanged(text):
    assert without_secrets(text) == text


@pytest.mark.parametrize(
    "text",
    ["hf_token=SEC", "hf_token: SEC", "DB_PASS=SEC", "WANDB_APIKEY=SEC", "api_key='SEC'", "Authorization: Bearer SEC"],
)
def test_a_secret_is_masked_however_its_name_is_spelt(text):
    assert without_secrets(f"export {text} # SyntaxError: unexpected token: x").endswith(
        "**** # SyntaxError: unexpected token: x"
    )
