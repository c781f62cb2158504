import gc
import sys
from pathlib import Path

import jax
import pytest

gc.set_threshold(100_000)  # As the command line does.

# ONNX Runtime, PettingZoo and Ray do not install on it. Elsewhere, a missing one is a failure.
if sys.version_info >= (3, 15):
    collect_ignore = [
        "docs/test_api.py",
        "experiment/test_cluster.py",
        "interop/test_export.py",
        "interop/test_onnx_rules.py",
        "interop/test_parallel.py",
    ]


@pytest.fixture(scope="session")
def reference_data():
    """Real traces and reference values. They are other people's, so they live outside the repo."""
    folder = Path(__file__).resolve().parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the reference data is not beside this checkout")
    return folder


@pytest.fixture(scope="module")
def quick_compile():
    """For tests whose programs take far longer to optimise than to run."""
    jax.config.update("jax_disable_most_optimizations", True)
    yield
    jax.config.update("jax_disable_most_optimizations", False)
    jax.clear_caches()  # Or later tests would get these programs, whose last digits differ.
