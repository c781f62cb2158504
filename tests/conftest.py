from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def reference_data():
    """Real traces and reference values. They are other people's, so they live outside the repo."""
    folder = Path(__file__).resolve().parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the reference data is not beside this checkout")
    return folder
