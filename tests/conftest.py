import os

import pytest
from hypothesis import HealthCheck, settings

from tests.data import DATA_FOLDER

# For the processes that the tests start, pytest-xdist's included: on data this small, threads only contend.
for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"):
    os.environ.setdefault(variable, "1")

settings.register_profile(
    "quick", derandomize=True, max_examples=25, deadline=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def shared_data():
    """The folder of real data sets, which are not part of the project."""
    if not DATA_FOLDER.is_dir():
        pytest.skip("set WEIGHTKIT_DATA to the folder of real data sets")
    return DATA_FOLDER
