"""Opens an ONNX model on the fastest hardware that the installed onnxruntime can use."""

import os
from pathlib import Path
from typing import Any

import onnxruntime

# TensorRT takes minutes to build an engine, so it keeps them. `uav-search check` then builds it before the flight.
_ENGINES = {"trt_engine_cache_enable": True, "trt_engine_cache_path": os.path.expanduser("~/.cache/uav_search_engines")}
_PROVIDERS: dict[str, dict[str, Any]] = {
    "TensorrtExecutionProvider": _ENGINES,
    "CUDAExecutionProvider": {},
    "CPUExecutionProvider": {},
}


def open_session(path: str | Path) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    # Flight's setpoint stream needs a core too.
    options.intra_op_num_threads = max((os.cpu_count() or 1) - 1, 1)
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    options.log_severity_level = 3  # errors only
    providers = [provider for provider in _PROVIDERS.items() if provider[0] in onnxruntime.get_available_providers()]
    return onnxruntime.InferenceSession(str(path), options, providers=providers)
