import os
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
from hypothesis import HealthCheck, settings

from uav_search.keys import KEY_VARIABLE
from uav_search.nodes.network import NETWORK_VARIABLE, simulation_environment
from uav_search.processes import ONE_THREAD

# rclpy garbles a value of the wrong numeric type unless it is told to check.
os.environ["ROS_PYTHON_CHECK_FIELDS"] = "1"
# No test may reach a fleet on the developer's network, even one that flies an "external" autopilot.
os.environ.update(simulation_environment())
os.environ.pop(KEY_VARIABLE, None)
os.environ.pop(NETWORK_VARIABLE, None)
NO_SETTINGS = TemporaryDirectory()
os.environ["XDG_CONFIG_HOME"] = NO_SETTINGS.name
os.environ.update(ONE_THREAD)

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, max_examples=50, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared():
    """The folder of public reference data, which is not part of the repository."""
    folder = Path(__file__).resolve().parents[2] / "shared"
    if not folder.is_dir():
        pytest.skip("needs the public reference data in ../shared")
    return folder
