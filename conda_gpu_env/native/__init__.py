"""This operating system's way to do each thing. Each module takes its names from posix/ or from windows/.

The higher layers that differ too have a module of this name: activation/, host/, observe/, checks/ and report/.
"""

import sys

IS_WINDOWS = sys.platform == "win32"
