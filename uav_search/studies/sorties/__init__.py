"""Whole flights, scored by what the camera passed over."""
