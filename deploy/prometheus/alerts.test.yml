# promtool test rules deploy/prometheus/alerts.test.yml
rule_files: [alerts.yml]
evaluation_interval: 1m

tests:
  - name: a restart is quiet, and a daemon that stays down is not
    interval: 1m
    input_series:
      - {series: 'up{job="edgewatch", instance="box"}', values: 1 0 1x7 0x10}
    alert_rule_test:
      - {alertname: EdgewatchDown, eval_time: 3m, exp_alerts: []}
      - alertname: EdgewatchDown
        eval_time: 12m
        exp_alerts:
          - exp_labels: {severity: critical, job: edgewatch, instance: box}
            exp_annotations: {summary: "edgewatch at box does not answer."}

  - name: a target that has vanished
    interval: 1m
    input_series:
      - {series: 'up{job="edgewatch"}', values: 1x10 stale}
    alert_rule_test:
      - {alertname: EdgewatchMissing, eval_time: 15m, exp_alerts: []}
      - alertname: EdgewatchMissing
        eval_time: 25m
        exp_alerts:
          - exp_labels: {severity: critical, job: edgewatch}
            exp_annotations: {summary: "Prometheus has no edgewatch to scrape."}

  - name: a short outage is quiet, and a long one is not
    interval: 1m
    input_series:
      - {series: 'edgewatch_camera_up{camera="yard"}', values: 1 0 0 0 1x5 0x10}
      - {series: 'edgewatch_camera_up{camera="gate"}', values: 1x20}
    alert_rule_test:
      - {alertname: EdgewatchCameraDown, eval_time: 3m, exp_alerts: []}
      - alertname: EdgewatchCameraDown
        eval_time: 16m
        exp_alerts:
          - exp_labels: {severity: warning, camera: yard}
            exp_annotations: {summary: "yard gives no pictures."}

  - name: a fault is named, and offline is left to its own rule
    interval: 1m
    input_series:
      - {series: 'edgewatch_camera_fault{camera="yard", fault="covered"}', values: 0x5 1x5}
      - {series: 'edgewatch_camera_fault{camera="gate", fault="offline"}', values: 1x10}
    alert_rule_test:
      - {alertname: EdgewatchCameraFault, eval_time: 5m, exp_alerts: []}
      - alertname: EdgewatchCameraFault
        eval_time: 8m
        exp_alerts:
          - exp_labels: {severity: warning, camera: yard, fault: covered}
            exp_annotations: {summary: "yard is covered."}

  - name: a rule that cannot see
    interval: 1m
    input_series:
      - {series: 'edgewatch_rule_blind{camera="yard", rule="Night"}', values: 0 1 0 0 1x10}
    alert_rule_test:
      - {alertname: EdgewatchRuleBlind, eval_time: 3m, exp_alerts: []}
      - alertname: EdgewatchRuleBlind
        eval_time: 7m
        exp_alerts:
          - exp_labels: {severity: critical, camera: yard, rule: Night}
            exp_annotations: {summary: "The rule Night on yard cannot fire."}

  - name: a few dropped samples are quiet, and many are not
    interval: 1m
    input_series:
      - {series: 'edgewatch_samples_total{camera="yard"}', values: 0+20x40}
      - {series: 'edgewatch_samples_dropped_total{camera="yard"}', values: 0+10x40}
      - {series: 'edgewatch_samples_total{camera="gate"}', values: 0+29x40}
      - {series: 'edgewatch_samples_dropped_total{camera="gate"}', values: 0+1x40}
    alert_rule_test:
      - {alertname: EdgewatchOverloaded, eval_time: 10m, exp_alerts: []}
      - alertname: EdgewatchOverloaded
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: warning, camera: yard}
            exp_annotations: {summary: "yard loses over a fifth of its samples. Lengthen its interval."}

  - name: a database that stays away
    interval: 1m
    input_series:
      - {series: 'edgewatch_store_up{instance="box"}', values: 1 0x10}
    alert_rule_test:
      - {alertname: EdgewatchStoreDown, eval_time: 4m, exp_alerts: []}
      - alertname: EdgewatchStoreDown
        eval_time: 7m
        exp_alerts:
          - exp_labels: {severity: critical, instance: box}
            exp_annotations: {summary: "The database of box takes no writes."}

  - name: a broker that stays away
    interval: 1m
    input_series:
      - {series: 'edgewatch_mqtt_connected{instance="box"}', values: 1 0x10}
    alert_rule_test:
      - {alertname: EdgewatchBrokerDown, eval_time: 4m, exp_alerts: []}
      - alertname: EdgewatchBrokerDown
        eval_time: 7m
        exp_alerts:
          - exp_labels: {severity: critical, instance: box}
            exp_annotations: {summary: "box cannot reach the MQTT broker, so its alerts wait."}

  - name: an access list that denies our topics
    interval: 1m
    input_series:
      - {series: 'edgewatch_mqtt_refused_topics{instance="box"}', values: 0 3x10}
    alert_rule_test:
      - {alertname: EdgewatchBrokerRefuses, eval_time: 4m, exp_alerts: []}
      - alertname: EdgewatchBrokerRefuses
        eval_time: 7m
        exp_alerts:
          - exp_labels: {severity: critical, instance: box}
            exp_annotations: {summary: "The MQTT broker refuses messages of box. Check its access list."}

  - name: a notification target that stays down
    interval: 1m
    input_series:
      - {series: 'edgewatch_notification_up{target="Phone"}', values: 1 0x20}
    alert_rule_test:
      - {alertname: EdgewatchNotificationFailing, eval_time: 10m, exp_alerts: []}
      - alertname: EdgewatchNotificationFailing
        eval_time: 17m
        exp_alerts:
          - exp_labels: {severity: warning, target: Phone}
            exp_annotations: {summary: "The notifications to Phone cannot be sent, so they wait."}

  - name: drift that retraining has not ended within the hour
    interval: 1m
    input_series:
      - {series: 'edgewatch_drifting{camera="yard"}', values: 0 1x70}
    alert_rule_test:
      - {alertname: EdgewatchDrifting, eval_time: 30m, exp_alerts: []}
      - alertname: EdgewatchDrifting
        eval_time: 65m
        exp_alerts:
          - exp_labels: {severity: info, camera: yard}
            exp_annotations: {summary: "The model of yard needs correcting too often."}

  - name: items that nobody reviews
    interval: 1m
    input_series:
      - {series: 'edgewatch_open_items{camera="yard"}', values: 120x70}
      - {series: 'edgewatch_open_items{camera="gate"}', values: 30x70}
    alert_rule_test:
      - {alertname: EdgewatchReviewBacklog, eval_time: 30m, exp_alerts: []}
      - alertname: EdgewatchReviewBacklog
        eval_time: 65m
        exp_alerts:
          - exp_labels: {severity: info, camera: yard}
            exp_annotations: {summary: "yard has 120 items waiting for review."}
