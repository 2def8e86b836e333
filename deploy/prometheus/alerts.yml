groups:
  - name: edgewatch
    rules:
      - alert: EdgewatchDown
        expr: up{job="edgewatch"} == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "edgewatch at {{ $labels.instance }} does not answer."

      - alert: EdgewatchMissing
        expr: absent(up{job="edgewatch"})
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: "Prometheus has no edgewatch to scrape."

      - alert: EdgewatchCameraDown
        expr: edgewatch_camera_up == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.camera }} gives no pictures."

      - alert: EdgewatchCameraFault
        expr: edgewatch_camera_fault{fault!="offline"} == 1
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.camera }} is {{ $labels.fault }}."

      - alert: EdgewatchRuleBlind
        expr: edgewatch_rule_blind == 1
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "The rule {{ $labels.rule }} on {{ $labels.camera }} cannot fire."

      - alert: EdgewatchOverloaded
        expr: rate(edgewatch_samples_dropped_total[10m]) > 0.25 * rate(edgewatch_samples_total[10m])
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.camera }} loses over a fifth of its samples. Lengthen its interval."

      - alert: EdgewatchStoreDown
        expr: edgewatch_store_up == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "The database of {{ $labels.instance }} takes no writes."

      - alert: EdgewatchBrokerDown
        expr: edgewatch_mqtt_connected == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot reach the MQTT broker, so its alerts wait."

      - alert: EdgewatchBrokerRefuses
        expr: edgewatch_mqtt_refused_topics > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "The MQTT broker refuses messages of {{ $labels.instance }}. Check its access list."

      - alert: EdgewatchNotificationFailing
        expr: edgewatch_notification_up == 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "The notifications to {{ $labels.target }} cannot be sent, so they wait."

      - alert: EdgewatchDrifting
        expr: edgewatch_drifting == 1
        for: 1h
        labels: {severity: info}
        annotations:
          summary: "The model of {{ $labels.camera }} needs correcting too often."

      - alert: EdgewatchReviewBacklog
        expr: edgewatch_open_items > 100
        for: 1h
        labels: {severity: info}
        annotations:
          summary: "{{ $labels.camera }} has {{ $value }} items waiting for review."
