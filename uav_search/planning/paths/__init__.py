"""Planners that answer with a polyline in metres. Points are complex numbers here: east + north * 1j."""
