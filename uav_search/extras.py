"""Tells users how to install what is missing."""

_EXTRA_OF = {
    "matplotlib": "studies",
    "joblib": "studies",
    "scipy": "studies",
    "tqdm": "studies",
    "dask": "cluster",
    "distributed": "cluster",
    "netCDF4": "maps",
    "pyogrio": "maps",
    "rasterio": "maps",
    "cv2": "camera",
    "PIL": "camera",
    "onnxruntime": "camera",
    "aiohttp": "console",
    "pytak": "console",
}


def missing_module_advice(error: ModuleNotFoundError) -> str:
    module = (error.name or "").partition(".")[0]
    if module == "uav_search":
        raise error
    if module == "rclpy":
        return (
            "ROS 2 is not available. Source its setup.bash or, on a Linux x86_64 machine without ROS, "
            'run pip install ".[ros]" in the uav_search checkout'
        )
    extra = f"[{_EXTRA_OF[module]}]" if module in _EXTRA_OF else ""
    return f'{module} is not installed. Run pip install ".{extra}" in the uav_search checkout'
