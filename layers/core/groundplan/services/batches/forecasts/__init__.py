"""Forecasting a batch's members, and deciding on the whole."""
