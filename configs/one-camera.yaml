# One camera, with alerts over MQTT.
#   edgewatch check --config configs/one-camera.yaml
#   edgewatch run --config configs/one-camera.yaml
cameras:
  yard:
    source: rtsp://user:password@camera.example:554/stream

mqtt:
  host: broker.example
