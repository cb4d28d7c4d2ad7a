"""Reads a drift model's particles from CF trajectory NetCDF, as OpenDrift and Parcels write it."""

from dataclasses import dataclass
from datetime import timezone
from pathlib import Path
from typing import Any

import netCDF4
import numpy as np
from numpy.typing import NDArray

from uav_search.errors import InputError
from uav_search.formats.files import read_limited
from uav_search.formats.mission_file import blaming

MAX_BYTES = 500_000_000
MAX_POSITIONS = 20_000_000
_TOO_LARGE = "run the model with fewer particles, times or exported variables"
_NAMES = {"longitude": ("lon", "longitude"), "latitude": ("lat", "latitude"), "time": ("time",)}

Floats = NDArray[np.float64]


@dataclass(frozen=True, eq=False)
class Particle:
    """Its known positions, in order of time. They end early if it was stranded."""

    unix_s: Floats
    longitudes_deg: Floats
    latitudes_deg: Floats


def read_forecast(path: Path, most: int) -> list[Particle]:
    """Up to `most` of the particles, picked at random but always the same."""
    with blaming(path):
        # Given a name, the library would also open addresses.
        content = read_limited(path, MAX_BYTES, _TOO_LARGE)
        try:
            with netCDF4.Dataset("forecast", memory=content or b" ") as file:
                owners, unix_s, longitudes_deg, latitudes_deg = _positions(file)
        except InputError:
            raise
        except (OSError, RuntimeError, ValueError, TypeError, OverflowError):
            raise InputError("is not NetCDF, or is damaged; give the file that the drift model wrote") from None
        known = np.isfinite(unix_s) & (np.abs(longitudes_deg) <= 360) & (np.abs(latitudes_deg) <= 90)
        known &= np.isin(owners, np.random.default_rng(0).permutation(np.unique(owners[known]))[:most])
        if not known.any() or np.ptp(unix_s[known]) == 0:
            raise InputError("holds no positions at two or more times; run the drift model for longer")
    order = np.flatnonzero(known)[np.lexsort((unix_s[known], owners[known]))]
    parts = np.split(order, np.flatnonzero(np.diff(owners[order])) + 1)
    return [Particle(unix_s[part], longitudes_deg[part], latitudes_deg[part]) for part in parts]


def _positions(file: Any) -> tuple[NDArray[np.intp], Floats, Floats, Floats]:
    """For each position: its particle, time, longitude and latitude."""
    longitudes, latitudes, times = (_variable(file, name) for name in _NAMES)
    if max(longitudes.size, latitudes.size, times.size) > MAX_POSITIONS:
        raise InputError(f"holds more than the limit of {MAX_POSITIONS:,} positions; {_TOO_LARGE}")
    dimensions = longitudes.dimensions
    if dimensions != latitudes.dimensions or not set(times.dimensions) <= set(dimensions) or len(dimensions) > 2:
        raise InputError("holds a grid, not particles' tracks; run a drift model such as OpenDrift on it first")
    unix_s, shape = _unix_s(times), longitudes.shape
    if len(shape) == 2:
        is_time_first = times.dimensions[-1:] == dimensions[:1]
        owners = np.indices(shape)[int(is_time_first)]
        unix_s = np.broadcast_to(unix_s[:, None] if is_time_first and unix_s.ndim == 1 else unix_s, shape)
    elif counts := file.get_variables_by_attributes(sample_dimension=dimensions[0]):
        sizes = np.ma.filled(counts[0][:], 0)
        if sizes.sum() != shape[0]:
            raise ValueError("the tracks' lengths do not add up")
        owners = np.repeat(np.arange(len(sizes)), sizes)
    else:
        indices = file.get_variables_by_attributes(instance_dimension=bool)
        owners = np.ma.filled(indices[0][:], -1) if indices else np.zeros(shape, np.intp)
    return owners.ravel(), unix_s.ravel(), _values(longitudes).ravel(), _values(latitudes).ravel()


def _variable(file: Any, standard_name: str) -> Any:
    named = [file[name] for name in _NAMES[standard_name] if name in file.variables]
    if not (found := named or file.get_variables_by_attributes(standard_name=standard_name)):
        raise InputError(f"has no {standard_name}; give the particles' tracks, as CF trajectory NetCDF")
    return found[0]


def _values(variable: Any) -> Floats:
    return np.ma.filled(np.ma.asarray(variable[:], dtype=float), np.nan)


def _unix_s(times: Any) -> Floats:
    units = str(getattr(times, "units", ""))
    try:
        zero, one = np.asarray(netCDF4.num2date([0, 1], units, "proleptic_gregorian", only_use_cftime_datetimes=False))
        return zero.replace(tzinfo=timezone.utc).timestamp() + (one - zero).total_seconds() * _values(times)
    except (ValueError, TypeError):
        raise InputError(f"has times in {units!r:.60}; write them like 'seconds since 1970-01-01'") from None
