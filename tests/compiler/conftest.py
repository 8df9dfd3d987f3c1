import os
import subprocess
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def tusker():
    """Runs the command and gives its result, which must have the expected exit status."""

    def run(*arguments, status=0, summary=""):
        command = [Path(os.environ["TUSKER_BUILD"]) / "tusker", *map(str, arguments)]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        assert done.returncode == status, f"{done.stderr}\n{summary}"
        return done

    return run


@pytest.fixture(scope="session")
def shared():
    folder = Path(os.environ["TUSKER_SHARED"])
    if not (folder / "models").is_dir():
        pytest.skip(f"{folder} is not there")
    return folder
