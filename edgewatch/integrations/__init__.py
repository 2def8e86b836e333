"""MQTT and Prometheus."""
