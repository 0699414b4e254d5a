"""What holds for any packages on a host, wherever the list of them came from. Nothing here touches a file.

A rule takes a build, the versions of the packages around it and a machine, and returns findings. It owns the fact, its
severity and its wording. `check` gets the versions from what is installed, and `check -f` and `pins` get them from what
an installer would pick. Each then adds its own evidence and cures.
"""
