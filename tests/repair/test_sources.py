"""Channels and indexes that need a login, or that can't be reached."""

import os
import pty
import subprocess

import pytest

from conda_gpu_env.cures import DisableScriptLine
from tests.support.server import PASSWORD, SECRETS, TOKEN, closed_port, mirror_of
from tests.support.tools import tool
from tests.support.workshop import Workshop, fault

either_conda = pytest.mark.parametrize("conda", ["conda", "micromamba"])
either_pip = pytest.mark.parametrize("pip", ["pip", "uv"])


@pytest.fixture
def mirror(tmp_path):
    with mirror_of(tmp_path) as server:
        yield server


@pytest.fixture
def nowhere():
    with closed_port() as url:
        yield url


def secrets_in(*texts):
    return [secret for secret in SECRETS if any(secret in text for text in texts)]


def files_with_secrets(shop):
    contents = {path: item[1] for path, item in shop.tree().items() if isinstance(item, tuple)}
    return {path for path, content in contents.items() if secrets_in(content.decode(errors="replace"))}


def assert_cured_and_nothing_told(shop, installers_own=()):
    runs = [shop.run("fix", "--dry-run", expect=1), shop.run("fix", "--yes", "--json")]
    assert {path for path in files_with_secrets(shop) if not path.startswith(installers_own)} == set()
    history = (shop.prefix / "conda-meta/history").read_text().splitlines()
    assert secrets_in(*(line for line in history if line.startswith("#"))) == []
    runs.append(shop.run("undo", "--yes"))
    assert secrets_in(*(run.stdout + run.stderr for run in runs)) == []


@pytest.mark.parametrize(
    ("conda", "login"),
    [
        ("conda", "password"),
        ("conda", "token"),
        ("conda-23.11", "token"),
        ("mamba-1.5", "token"),
        ("micromamba", "password"),
        ("micromamba-1.5", "token"),
    ],
)
def test_a_channel_whose_url_holds_a_login(tmp_path, mirror, conda, login):
    shop = Workshop(tmp_path, maker=conda, channels=[f"{mirror.url(login)}/channel"])
    shop.use(conda, "uv")
    shop.faults = [shop.old_cudnn()]
    mirror.turned_away.clear()
    # These two record each package's URL whole, whoever runs them, and the journal copies what it replaces.
    records = ("conda-meta/", "var/gpu-env-fix/1/step-1/") if conda in ("conda-23.11", "micromamba-1.5") else ()
    assert_cured_and_nothing_told(shop, installers_own=records)
    assert mirror.turned_away == []  # a few wrong logins can lock an account


@pytest.mark.parametrize("setting", ["channel_alias", "custom_channels", "default_channels"])
@either_conda
def test_a_login_that_a_name_stands_for_is_used_although_no_setting_lists_the_name(tmp_path, mirror, conda, setting):
    url = mirror.url("password")
    settings = {"channel_alias": url, "custom_channels": {"channel": url}, "default_channels": [f"{url}/channel"]}
    name = "defaults" if setting == "default_channels" else "channel"
    shop = Workshop(tmp_path, maker=conda, channels=[name], **{setting: settings[setting]})
    shop.use(conda, "uv")
    (tmp_path / "empty/noarch").mkdir(parents=True)
    (tmp_path / "empty/noarch/repodata.json").write_text("{}")
    shop.configure(tmp_path / "empty", **{setting: settings[setting]})
    shop.faults = [shop.old_cudnn()]
    assert_cured_and_nothing_told(shop)


def test_a_token_that_micromamba_keeps(tmp_path, mirror):
    subprocess.run([tool("micromamba"), "auth", "login", mirror.url(), "--bearer", TOKEN], check=True)
    shop = Workshop(tmp_path, channels=[f"{mirror.url()}/channel"])
    shop.faults = [shop.old_cudnn()]
    assert_cured_and_nothing_told(shop)


@pytest.mark.parametrize("login", ["password", "token", "token-as-user"])
@either_pip
def test_an_index_whose_url_holds_a_login(shop, mirror, pip, login):
    shop.use("micromamba", pip)
    shop.use_index(f"{mirror.url(login)}/index")
    shop.faults = [shop.new_numpy()]
    assert_cured_and_nothing_told(shop)


def test_an_installer_does_not_get_the_terminal_to_print_a_token_on(shop, mirror):
    shop.use("micromamba", "pip")
    shop.use_index(f"{mirror.url('token')}/index")
    shop.faults = [shop.new_numpy()]
    screen, terminal = pty.openpty()
    with open(screen, "rb", buffering=0), open(terminal, "rb", buffering=0):
        child = shop.start("fix", "--yes", stderr=terminal)
        child.communicate()
        shown = os.read(screen, 1 << 16).decode()
    assert "Looking in indexes" in shown
    assert secrets_in(shown) == []


def test_the_journal_does_not_quote_a_secret_from_a_disabled_line(shop, mirror):
    line = f"export XLA_FLAGS=bad INDEX={mirror.url('password')}"
    shop.script.parent.mkdir(parents=True)
    shop.script.write_text(f"{line}\n")
    shop.script.chmod(0o600)
    shop.faults = [fault(shop.script, "disabled", DisableScriptLine(str(shop.script), 1, line))]
    assert PASSWORD not in shop.run("fix", "--yes").stdout
    holders = [shop.prefix / path for path in files_with_secrets(shop)]
    assert [(path.name.endswith("env_vars.sh"), path.stat().st_mode & 0o777) for path in holders] == [(True, 0o600)] * 2


def reason_given(shop):
    tree = shop.tree()
    result = shop.run("fix", "--yes", expect=1)
    assert shop.tree() == tree
    return result.stdout.partition("Can't cure")[2].partition("\n\n")[0].splitlines()[1:]


@either_pip
def test_an_index_out_of_reach_is_one_line(shop, nowhere, pip):
    shop.use("micromamba", pip)
    shop.use_index(f"{nowhere}/simple")
    shop.faults = [shop.new_numpy()]
    (line,) = reason_given(shop)
    assert line.startswith(f"  {pip} can't reach {nowhere}/simple")
    assert line.endswith("because the connection failed.")


@either_pip
def test_a_wrong_login_for_an_index_is_named_as_such(shop, mirror, pip):
    shop.use("micromamba", pip)
    shop.use_index(f"{mirror.url('password')}/index".replace(PASSWORD, f"{PASSWORD}-expired"))
    shop.faults = [shop.new_numpy()]
    (line,) = reason_given(shop)
    assert line.startswith(f"  {pip} can't reach {mirror.url()}/index, because it refused the request (HTTP 401)")


def test_a_dead_extra_index_is_not_blamed_for_a_conflict(shop, nowhere):
    shop.use("micromamba", "pip")
    shop.environ["PIP_EXTRA_INDEX_URL"] = f"{nowhere}/simple"
    (shop.prefix / "conda-meta/pinned").write_text("numpy 2.*")
    shop.faults = [shop.new_numpy()]
    reason = "\n".join(reason_given(shop))
    assert "conflict" in reason
    assert "can't reach" not in reason and "Retrying" not in reason


@pytest.mark.parametrize("trouble", ["login", "network"])
@pytest.mark.parametrize("conda", ["conda", "mamba-1.5", "micromamba"])
def test_the_environments_own_channel_out_of_reach_is_one_line(tmp_path, mirror, nowhere, conda, trouble):
    shop = Workshop(tmp_path, channels=[f"{mirror.url('password')}/channel"])
    shop.use(conda, "uv")
    shop.environ["CONDA_PKGS_DIRS"] = str(tmp_path / "cold cache")
    if trouble == "login":
        shop.configure(channels=[f"{mirror.url()}/channel"])
    else:
        mirror.shutdown()
        mirror.server_close()
    shop.faults = [shop.old_cudnn()]
    (line,) = reason_given(shop)
    assert f"can't reach {mirror.url()}/channel, because" in line
    assert ("HTTP 401" if trouble == "login" else "the connection failed") in line


@either_conda
def test_a_channel_that_only_the_records_name_may_be_gone(tmp_path, mirror, conda):
    shop = Workshop(tmp_path, channels=[f"{mirror.url('password')}/channel"])
    shop.use(conda, "uv")
    shop.environ["CONDA_PKGS_DIRS"] = str(tmp_path / "cold cache")
    shop.configure(shop.channel)
    shop.faults = [shop.old_cudnn()]
    assert f"can't reach {mirror.url()}/channel" in shop.run("fix", "--yes").stdout


@either_conda
def test_a_configured_channel_that_the_environment_does_not_use_may_refuse(shop, mirror, conda):
    shop.use(conda, "uv")
    shop.configure(channels=["defaults"], default_channels=[f"{mirror.url()}/main"])
    shop.faults = [shop.old_cudnn()]
    assert "The plan does without it." in shop.run("fix", "--yes").stdout
