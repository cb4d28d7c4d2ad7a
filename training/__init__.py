"""Trains the thermal detector. docs/thermal-model.md is its model card."""
