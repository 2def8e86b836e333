# Two indoor cameras on a line that runs from Monday to Saturday.
timezone: Europe/Berlin
working_days: [mon, tue, wed, thu, fri, sat]

cameras:
  capper: &line-camera
    source: rtsp://user:password@capper.example/stream
    indoor: true
    interval: 500ms
    # Caps are small, so watch only the belt.
    crop: [0.2, 0.3, 0.8, 0.7]
    # The stock detector does not know crooked_cap. It is taught through review.
    look_for: [bottle, crooked_cap]
  robot-cell:
    <<: *line-camera
    source: rtsp://user:password@cell.example/stream
    crop: [0, 0, 1, 1]
    look_for: [person]
    rules:
      - name: Crew inside the fence
        label: person
        zone: [0.55, 0.4, 0.95, 0.95]
        weekdays: [mon, tue, wed, thu, fri, sat]

learning:
  promotion: approval

mqtt:
  host: broker.example
  topic_prefix: plant/edgewatch
