"""Measuring errors and tuning settings."""
