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

# Measuring coverage makes a test about 1.7 times as slow. These long ones repeat what others test in
# detail, so they run unmeasured, as do scikit-learn's checks. The rest must reach the required coverage.
UNMEASURED = ("test_docs.py", "test_properties.py", "test_stress.py", "test_every_built_in_obeys_the_laws")


def pytest_collection_modifyitems(items):
    for item in items:
        if any(name in item.nodeid for name in UNMEASURED) or "check" in getattr(item, "fixturenames", ()):
            item.add_marker(pytest.mark.no_cover)


@pytest.fixture(scope="session")
def shared_data():
    """The folder of real data sets, which are not part of the project."""
    if not DATA_FOLDER.is_dir():
        pytest.skip("set WEIGHTKIT_DATA to the folder of real data sets")
    return DATA_FOLDER
