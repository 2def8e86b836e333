"""MQTT, Prometheus, Home Assistant and Frigate."""
