import pkgutil
from importlib import import_module

import uav_search

# What only a ROS 2 installation, Gazebo or a cluster brings.
ELSEWHERE = {"rclpy", "std_srvs", "sensor_msgs", "rosgraph_msgs", "gz", "distributed"}


def test_every_module_imports():
    missing = set()
    for module in pkgutil.walk_packages(uav_search.__path__, "uav_search."):
        try:
            if not module.name.endswith("__main__"):
                import_module(module.name)
        except ModuleNotFoundError as error:
            missing.add(error.name.partition(".")[0])
    assert missing <= ELSEWHERE
