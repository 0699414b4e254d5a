"""Registers conda's hooks. conda imports this for every command, so each hook imports what it needs when it runs.

An older conda ignores a hook that it doesn't know.
"""

from __future__ import annotations

from conda.plugins import hookimpl

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator
    from typing import Any

    from conda.plugins import types

SETTING = "gpu_env_check_after_install"
_CHANGING = {"create", "install", "update", "remove", "env_create", "env_update"}


def _later(module: str, function: str) -> Callable[..., Any]:
    def call(*arguments: object) -> Any:
        from importlib import import_module

        return getattr(import_module(f"{__package__}.in_conda.{module}"), function)(*arguments)

    return call


@hookimpl
def conda_subcommands() -> Iterator[types.CondaSubcommand]:
    from conda.plugins.types import CondaSubcommand

    # With no configure_parser, which would run for every conda command, conda hands over the words as they are.
    summary = "Find, explain and repair CUDA faults in an environment."
    yield CondaSubcommand(name="gpu-env", summary=summary, action=_later("commands", "subcommand"))


@hookimpl
def conda_health_checks() -> Iterator[types.CondaHealthCheck]:
    from conda.plugins.types import CondaHealthCheck

    check = CondaHealthCheck(name="gpu-env", action=_later("commands", "doctor"))
    if hasattr(check, "fixer"):  # from conda 26.1
        check.fixer, check.summary = _later("commands", "doctor_fix"), "Check that the frameworks can use the GPU"
    yield check


@hookimpl
def conda_pre_commands() -> Iterator[types.CondaPreCommand]:
    from conda.plugins.types import CondaPreCommand

    yield CondaPreCommand(name="gpu-env", action=_later("watch", "before"), run_for=_CHANGING)


@hookimpl
def conda_post_commands() -> Iterator[types.CondaPostCommand]:
    from conda.plugins.types import CondaPostCommand

    yield CondaPostCommand(name="gpu-env", action=_later("watch", "after"), run_for=_CHANGING)


@hookimpl(optionalhook=True)
def conda_settings() -> Iterator[types.CondaSetting]:
    from conda.common.configuration import PrimitiveParameter
    from conda.plugins.types import CondaSetting

    description = "Say in one line when an install leaves a new GPU fault behind."
    parameter = PrimitiveParameter(True, element_type=bool)  # type: ignore[no-untyped-call, unused-ignore]
    yield CondaSetting(name=SETTING, description=description, parameter=parameter)


@hookimpl(optionalhook=True)
def conda_error_hints(error: Exception) -> Iterator[types.CondaErrorHint]:
    if "__cuda" in str(error):
        from conda.plugins.types import CondaErrorHint

        text = (
            "conda takes __cuda from this host's NVIDIA driver. To install for another host, set CONDA_OVERRIDE_CUDA "
            "to the CUDA version that its nvidia-smi shows. 'conda gpu-env host' shows this host's."
        )
        yield CondaErrorHint(text=text, hint_code="gpu_env_cuda_virtual_package")
