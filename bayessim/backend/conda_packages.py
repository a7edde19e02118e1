"""A script that installs conda packages without conda: PREFIX DOWNLOADS CHANNEL SPEC...

It has a process to itself, as a notebook's kernel already runs an event loop. `./run` fetches pixi
with it under any Python 3, so it imports nothing of bayessim.
"""

import asyncio
import os
import sys
from pathlib import Path

import rattler


async def install(prefix: str, downloads: str, channel: str, *specs: str) -> None:
    records = await rattler.solve(
        [channel],
        specs,
        gateway=rattler.Gateway(cache_dir=Path(downloads, "index")),
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    await rattler.install(
        records, prefix, cache_dir=Path(downloads, "packages"), show_progress=False
    )


if __name__ == "__main__":
    status = 0
    try:
        asyncio.run(install(*sys.argv[1:]))
    except Exception as error:  # rattler's errors have no common base
        print(error, file=sys.stderr, flush=True)
        status = 1
    os._exit(status)  # rattler's worker threads can crash the interpreter's own shutdown
