"""Makes an environment from conda-forge where there is no conda, mamba or micromamba: PREFIX SPEC..."""

import asyncio
import os
import sys

from rattler import VirtualPackage, install, solve


async def create(prefix, specs):
    records = await solve(["conda-forge"], specs, virtual_packages=VirtualPackage.detect())
    await install(records, prefix, show_progress=False)


asyncio.run(create(sys.argv[1], sys.argv[2:]))
os._exit(0)  # rattler's threads can crash an interpreter that is shutting down
