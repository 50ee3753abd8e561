"""Anomaly detection for a smart campus, beside its MQTT broker."""
