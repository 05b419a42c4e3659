import csv
import os
from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, settings

from costsweep import _kernel

settings.register_profile(
    "quick",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=150,
    suppress_health_check=list(HealthCheck),
)
settings.register_profile("thorough", settings.get_profile("quick"), max_examples=3000)
settings.register_profile("again", settings.get_profile("quick"), max_examples=50)  # other builds
settings.register_profile("emulated", settings.get_profile("quick"), max_examples=20)
settings.load_profile("quick")


@pytest.fixture(params=["vector", "plain"])
def instruction_set(request):
    wanted = request.param == "vector"
    if _kernel.use_vector_code(wanted) != wanted:
        pytest.skip("this build or CPU has no vector code")
    yield
    _kernel.use_vector_code(True)


@pytest.fixture(scope="session")
def real_data():
    """Reads a file of other people's data, which is kept outside the repository."""
    folder = os.environ.get("COSTSWEEP_REFERENCE_DATA")
    if not folder:
        pytest.skip("COSTSWEEP_REFERENCE_DATA does not name the folder of reference data")

    def parse(texts):
        try:
            return np.array([float(text) for text in texts])
        except ValueError:
            return np.array(texts)

    def read(name):
        with Path(folder, f"{name}.csv").open(newline="") as file:
            return {header: parse(texts) for header, *texts in zip(*csv.reader(file), strict=True)}

    return read
