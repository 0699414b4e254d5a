"""The hooks for native Windows, and how Windows lays an environment out and names NVIDIA's libraries.

decision.py, record.py, startup.py and shells.py are all that runs in an environment. They run on Python 3.6 and later,
and load each other by path. Windows needs neither a view of the libraries nor a cache, because PATH takes many folders
and can be changed in a running process, and the decision lists only a few folders.
"""
