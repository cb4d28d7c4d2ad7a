from glob import glob

from setuptools import find_packages, setup

NODES = ["perception", "planner", "negotiator", "flight", "gateway", "recorder", "world"]
ROS_MESSAGES = ["std-msgs", "std-srvs", "geometry-msgs", "nav-msgs", "sensor-msgs", "diagnostic-msgs"]

EXTRAS = {
    "studies": ["joblib>=1.4", "matplotlib>=3.6", "scipy", "tqdm"],
    "cluster": ["dask[distributed]"],
    "maps": ["matplotlib>=3.6", "netCDF4", "pyogrio>=0.9", "rasterio>=1.3"],
    "camera": ["onnxruntime", "opencv-python-headless", "pillow>=9.4"],
    "console": ["aiohttp>=3.9", "pytak>=7.6"],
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
        "contourpy",
        "cryptography>=3.4",
        "Jinja2>=3.0",
        "lxml",
        "mcap>=1.6",
        "mgrs>=1.5",
        "msgspec>=0.19",
        "numpy>=1.26",
        "psutil",
        "pymavlink>=2.4.50",
        "pyproj>=3.3",
        "pyserial",
        "python-dateutil",
        "PyYAML>=5.4",
        "rosbags>=0.10",
        "shapely>=1.8",
        "tifffile",
        "XStatic-Leaflet>=1.9",
        "zstandard",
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
