"""Forecasts: the plans of a batch's members, made before any of them is applied."""
