# An outdoor camera that counts cars, and alerts on people at night.
timezone: Europe/London
location: {latitude: 52.5, longitude: -1.0}

cameras:
  car-park:
    source: rtsp://user:password@camera.example:554/stream
    items_per_day: 10
    look_for: [car, person]
    # Positions are fractions of the frame. This is the burnt-in clock.
    ignore:
      - [0.0, 0.0, 0.3, 0.06]
    zones:
      bays: [[0.05, 0.35], [0.95, 0.35], [1.0, 0.9], [0.0, 0.9]]
      fire-lane: [0.7, 0.1, 1.0, 0.3]
    rules:
      - name: Someone at night
        label: person
        zone: bays
        hours: 22:00-06:00
        snooze: 10m
      - name: Fire lane blocked
        label: car
        zone: fire-lane
        dwell: 5m

mqtt:
  host: broker.example
  tls: true
  username: edgewatch
  # Give the password as EDGEWATCH_MQTT__PASSWORD.

web:
  host: 0.0.0.0
  public_url: https://cameras.example/edgewatch
