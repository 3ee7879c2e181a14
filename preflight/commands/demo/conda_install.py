"""A script: `conda_install.py SPEC PREFIX` installs a conda-forge package with its dependencies."""

import asyncio
import sys
from pathlib import Path

import rattler


async def install(spec: str, prefix: Path) -> None:
    downloads = prefix.parent / "downloads"
    gateway = rattler.Gateway(cache_dir=downloads / "index")
    packages = await rattler.solve(
        ["conda-forge"], [spec], gateway=gateway, virtual_packages=rattler.VirtualPackage.detect()
    )
    await rattler.install(packages, prefix, cache_dir=downloads / "packages", show_progress=False)


if __name__ == "__main__":
    try:
        asyncio.run(install(sys.argv[1], Path(sys.argv[2])))
    except Exception as error:  # rattler's exceptions have no common base
        sys.exit(" ".join(str(error).split()))
