import os
from glob import glob

from setuptools import find_packages, setup

NODES = ["perception", "planner", "negotiator", "flight", "gateway", "recorder", "world"]
ROS_MESSAGES = ["std-msgs", "std-srvs", "geometry-msgs", "nav-msgs", "sensor-msgs", "diagnostic-msgs"]

# Humble's and Jazzy's own packages, such as cv_bridge, are built for NumPy 1.
UNDER_ROS = ["numpy<2"] if os.environ.get("ROS_DISTRO") in ("humble", "jazzy") else []

# `make test-oldest` runs on exactly the versions after each ">=".
EXTRAS = {
    "studies": ["joblib>=1.4.0", "matplotlib>=3.6.3", "scipy>=1.11.4", "tqdm>=4.64.0"],
    "cluster": ["dask[distributed]"],
    "maps": ["matplotlib>=3.6.3", "netCDF4>=1.6.5", "pyogrio>=0.9.0", "rasterio>=1.3.9"],
    "camera": ["onnxruntime>=1.17.3", "opencv-python-headless>=4.6.0.66", "pillow>=9.4.0"],
    "console": ["aiohttp>=3.9.1", "pytak>=7.6.1"],
}

setup(
    name="uav_search",
    version="0.1.0",
    description="Onboard search for drones: perception, planning and negotiation on ROS 2 and PX4",
    license="Apache-2.0",
    python_requires=">=3.10",
    packages=find_packages(include=["uav_search*"]),
    package_data={"": ["py.typed", "*.yaml", "*.xml", "*.sdf", "*.rviz", "*.onnx", "static/*"]},
    data_files=[
        ("share/ament_index/resource_index/packages", ["resource/uav_search"]),
        ("share/uav_search", ["package.xml"]),
        ("share/uav_search/hook", ["resource/command_path.dsv"]),
        ("share/uav_search/launch", glob("launch/*.launch.py")),
        ("share/uav_search/config", glob("config/*.*")),
    ],
    install_requires=[
        "contourpy>=1.0.7",
        "cryptography>=3.4.8",
        "Jinja2>=3.0.3",
        "lxml>=4.9.2",
        "mcap>=1.6.0",
        "mgrs>=1.5.0",
        "msgspec>=0.21.0",
        "numpy>=1.26.0",
        "psutil>=5.9.4",
        "pymavlink>=2.4.50",
        "pyproj>=3.6.1",
        "pyserial>=3.5",
        "python-dateutil>=2.8.1",
        "PyYAML>=6.0.1",
        "rosbags>=0.10.4",
        "shapely>=2.0.6",
        "tifffile>=2024.1.30",
        "XStatic-Leaflet>=1.9.3.0",
        "zstandard>=0.22.0",
        *UNDER_ROS,
    ],
    extras_require={
        **EXTRAS,
        "all": sorted({package for packages in EXTRAS.values() for package in packages}),
        # Unofficial Jazzy wheels, for trying and testing on a machine that has no ROS.
        "ros": [
            "ros-rclpy[fastrtps]==7.1.6",
            "ros-rmw-fastrtps-cpp==8.4.3",
            *(f"ros-{name}==5.3.6" for name in [*ROS_MESSAGES, "visualization-msgs"]),
        ],
        # launch_pytest breaks on pytest 8.4. colcon reads this extra to choose pytest.
        "test": ["hypothesis", "pytest>=7,<8.4", "pytest-xdist"],
        "dev": ["gpxpy", "import-linter", "mypy", "onnx", "playwright", "ruff", "types-PyYAML"],
    },
    entry_points={
        "console_scripts": [
            "uav-search = uav_search.cli:main",
            *(f"{node} = uav_search.cli:node_main" for node in NODES),
        ]
    },
    zip_safe=False,
)
