import os
import shutil
import sys
from pathlib import Path

import pytest

SOURCE = Path(__file__).resolve().parents[1]
sys.path += [str(SOURCE / "tests/compiler"), str(SOURCE / "tests/engine")]


@pytest.fixture(scope="session")
def build():
    return Path(os.environ.get("TUSKER_BUILD", SOURCE / "build"))


@pytest.fixture(scope="session")
def elephant():
    return SOURCE / "models/elephant.tflite"


@pytest.fixture(scope="session")
def need():
    def skip_without(*tools):
        for tool in tools:
            if not shutil.which(tool):
                pytest.skip(f"{tool} is not installed")

    return skip_without
