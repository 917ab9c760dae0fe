"""A peer's own Python environment, since its pins differ from ours."""

import os
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

import torch


class Environment:
    def __init__(self, folder: Path) -> None:
        self.folder = folder.resolve()

    def install(self, requirements: Sequence[str]) -> None:
        installed = self.folder / "installed"
        if not installed.exists():
            subprocess.run([sys.executable, "-m", "venv", self.folder], check=True)
            subprocess.run([self.folder / "bin/pip", "install", "-q", *requirements], check=True)
            installed.touch()

    def python(self, *arguments: str | Path, cwd: Path) -> str:
        """Run Python with as many threads as we have, and return all that it prints."""
        done = subprocess.run(
            [self.folder / "bin/python", *arguments],
            cwd=cwd,
            env=os.environ | {"OMP_NUM_THREADS": str(torch.get_num_threads())},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            check=False,
        )
        if done.returncode:
            raise RuntimeError(f"{self.folder.name} failed:\n{done.stdout[-3000:]}")
        return done.stdout
