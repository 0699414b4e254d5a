"""The calls to Windows that the standard library does not wrap. Names and numbers are those of Microsoft's headers."""

from __future__ import annotations

import ctypes
import functools
import os
from ctypes import wintypes

DELETE = 0x10000
GENERIC_READ = 0x80000000
GENERIC_WRITE = 0x40000000
FILE_SHARE_READ_WRITE = 0x3
FILE_SHARE_DELETE = 0x4
OPEN_EXISTING = 3
OPEN_ALWAYS = 4
FILE_ADD_FILE = 0x2
OF_A_FOLDER = 0x02000000  # FILE_FLAG_BACKUP_SEMANTICS
ERROR_ACCESS_DENIED = 5
ERROR_SHARING_VIOLATION = 32
ERROR_LOCK_VIOLATION = 33
_LOCKFILE_FAIL_IMMEDIATELY = 0x1
_LOCKFILE_EXCLUSIVE_LOCK = 0x2
_JOB_OBJECT_BASIC_ACCOUNTING_INFORMATION = 1
_JOB_OBJECT_EXTENDED_LIMIT_INFORMATION = 9
_JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE = 0x2000
_PROCESS_SET_QUOTA_AND_TERMINATE = 0x101
_INVALID_HANDLE = wintypes.HANDLE(-1).value


class _Overlapped(ctypes.Structure):
    """OVERLAPPED. Left at zero, it stands for the start of a file."""

    _fields_ = (("internal", ctypes.c_size_t * 2), ("offset", ctypes.c_uint64), ("event", wintypes.HANDLE))


class _JobLimits(ctypes.Structure):
    """JOBOBJECT_EXTENDED_LIMIT_INFORMATION of 64-bit Windows, of which only the flags are set."""

    _fields_ = (("time_limits", ctypes.c_int64 * 2), ("flags", wintypes.DWORD), ("other_limits", ctypes.c_byte * 124))


class _JobAccounts(ctypes.Structure):
    """JOBOBJECT_BASIC_ACCOUNTING_INFORMATION."""

    _fields_ = (
        ("times", ctypes.c_int64 * 4),
        ("page_faults", wintypes.DWORD),
        ("total_processes", wintypes.DWORD),
        ("active_processes", wintypes.DWORD),
        ("terminated_processes", wintypes.DWORD),
    )


@functools.cache
def _kernel32() -> ctypes.WinDLL:
    library = ctypes.WinDLL("kernel32", use_last_error=True)
    for function in (library.CreateFileW, library.CreateJobObjectW, library.OpenProcess):
        function.restype = wintypes.HANDLE
    return library


def _last_error(path: str | None = None) -> OSError:
    code = ctypes.get_last_error()
    return OSError(None, ctypes.FormatError(code).strip(), path, code)


def create_file(path: str, access: int, sharing: int, disposition: int, flags: int = 0) -> int:
    """The handle of a file. Raises OSError if it can't be opened."""
    handle: int = _kernel32().CreateFileW(path, wintypes.DWORD(access), sharing, None, disposition, flags, None)
    if handle == _INVALID_HANDLE:
        raise _last_error(path)
    return handle


def close(handle: int) -> None:
    """Close a handle."""
    _kernel32().CloseHandle(wintypes.HANDLE(handle))


def descriptor_for(handle: int) -> int:
    """A descriptor that owns the handle, and that no child inherits."""
    import msvcrt

    return msvcrt.open_osfhandle(handle, os.O_NOINHERIT)


def lock_first_byte(descriptor: int, *, shared: bool) -> None:
    """Lock a file's first byte without waiting, until it is closed. Raises OSError if that fails."""
    import msvcrt

    handle = msvcrt.get_osfhandle(descriptor)
    flags = _LOCKFILE_FAIL_IMMEDIATELY | (0 if shared else _LOCKFILE_EXCLUSIVE_LOCK)
    if not _kernel32().LockFileEx(wintypes.HANDLE(handle), flags, 0, 1, 0, ctypes.byref(_Overlapped())):
        raise _last_error()


class Job:
    """A set of processes, which all that they start join. Windows ends them when this process ends in any way."""

    def __init__(self) -> None:
        self._handle = wintypes.HANDLE(_kernel32().CreateJobObjectW(None, None))
        limits = _JobLimits(flags=_JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE)
        kind = _JOB_OBJECT_EXTENDED_LIMIT_INFORMATION
        _kernel32().SetInformationJobObject(self._handle, kind, ctypes.byref(limits), ctypes.sizeof(limits))

    def add(self, pid: int) -> None:
        """Put a process into the job. One that has ended already is left out."""
        process = _kernel32().OpenProcess(_PROCESS_SET_QUOTA_AND_TERMINATE, False, pid)
        if process:
            _kernel32().AssignProcessToJobObject(self._handle, wintypes.HANDLE(process))
            close(process)

    def terminate(self) -> None:
        """Have all its processes end, without waiting for that."""
        _kernel32().TerminateJobObject(self._handle, 1)

    def is_empty(self) -> bool:
        """Whether all its processes have ended."""
        accounts = _JobAccounts()
        kind = _JOB_OBJECT_BASIC_ACCOUNTING_INFORMATION
        _kernel32().QueryInformationJobObject(self._handle, kind, ctypes.byref(accounts), ctypes.sizeof(accounts), None)
        return not accounts.active_processes

    def close(self) -> None:
        """Give the job up, which ends any process that is left in it."""
        _kernel32().CloseHandle(self._handle)
