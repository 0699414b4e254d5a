"""Failures that are reported as one clear message, never as a traceback."""


class GpuEnvError(Exception):
    """The command was understood but could not do its job."""

    exit_code = 1


class InputError(GpuEnvError):
    """A wrong call, or input that can't be read."""

    exit_code = 2
