"""Registers conda's hooks. conda imports this for every command, so each hook imports what it needs when it runs.

An older conda ignores a hook that it doesn't know.
"""

from __future__ import annotations

from conda.plugins import hookimpl

TYPE_CHECKING = False  # This saves importing typing.
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator
    from typing import Any

    from conda.plugins import types

SETTING = "gpu_env_check_after_install"
_COMMANDS_THAT_CHANGE_PACKAGES = {"create", "install", "update", "remove", "env_create", "env_update"}


def _lazy(module: str, function: str) -> Callable[..., Any]:
    """A stand-in for a function in in_conda/, which imports that function's module when it is called."""

    def call(*arguments: object) -> Any:
        from importlib import import_module

        return getattr(import_module(f"{__package__}.in_conda.{module}"), function)(*arguments)

    return call


@hookimpl
def conda_subcommands() -> Iterator[types.CondaSubcommand]:
    """Add the command `conda gpu-env`."""
    from conda.plugins.types import CondaSubcommand

    # A configure_parser would run for every conda command. Without one, conda hands over the arguments unparsed.
    summary = "Find, explain and repair CUDA faults in an environment."
    yield CondaSubcommand(name="gpu-env", summary=summary, action=_lazy("commands", "subcommand"))


@hookimpl
def conda_health_checks() -> Iterator[types.CondaHealthCheck]:
    """Add `check` to `conda doctor`, and `fix` to `conda doctor --fix`."""
    from conda.plugins.types import CondaHealthCheck

    check = CondaHealthCheck(name="gpu-env", action=_lazy("commands", "doctor"))
    if hasattr(check, "fixer"):  # from conda 26.1
        check.fixer = _lazy("commands", "doctor_fix")
        check.summary = "Check that the frameworks can use the GPU"
    yield check


@hookimpl
def conda_pre_commands() -> Iterator[types.CondaPreCommand]:
    """Note an environment's GPU faults before conda changes it."""
    from conda.plugins.types import CondaPreCommand

    yield CondaPreCommand(name="gpu-env", action=_lazy("watch", "before"), run_for=_COMMANDS_THAT_CHANGE_PACKAGES)


@hookimpl
def conda_post_commands() -> Iterator[types.CondaPostCommand]:
    """Refresh the hooks and report new GPU faults after conda has changed an environment."""
    from conda.plugins.types import CondaPostCommand

    yield CondaPostCommand(name="gpu-env", action=_lazy("watch", "after"), run_for=_COMMANDS_THAT_CHANGE_PACKAGES)


@hookimpl(optionalhook=True)
def conda_settings() -> Iterator[types.CondaSetting]:
    """Add the setting that turns the report of new GPU faults off."""
    from conda.common.configuration import PrimitiveParameter
    from conda.plugins.types import CondaSetting

    description = "Say in one line when an install leaves a new GPU fault behind."
    parameter = PrimitiveParameter(True, element_type=bool)  # type: ignore[no-untyped-call, unused-ignore]
    yield CondaSetting(name=SETTING, description=description, parameter=parameter)


@hookimpl(optionalhook=True)
def conda_error_hints(error: Exception) -> Iterator[types.CondaErrorHint]:
    """Add a hint to conda's errors about the virtual package __cuda."""
    if "__cuda" in str(error):
        from conda.plugins.types import CondaErrorHint

        text = (
            "conda takes __cuda from this host's NVIDIA driver. To install for another host, set CONDA_OVERRIDE_CUDA "
            "to the CUDA version that its nvidia-smi shows. 'conda gpu-env host' shows this host's."
        )
        yield CondaErrorHint(text=text, hint_code="gpu_env_cuda_virtual_package")
