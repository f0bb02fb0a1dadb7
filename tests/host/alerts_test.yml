# For "promtool test rules". Each case has an instance that must alert, and one that must not.
rule_files: [../../userspace/dist/alerts.yml]
evaluation_interval: 1m
tests:
  - name: a long pause among short ones
    interval: 1m
    input_series:
      - series: 'stallsnoop_pause_seconds_count{instance="long"}'
        values: 0+7x20
      - series: 'stallsnoop_pause_seconds_bucket{instance="long", le="0.5"}'
        values: 0+7x9 69+7x10
      - series: 'stallsnoop_pause_seconds_count{instance="short"}'
        values: 0+7x20
      - series: 'stallsnoop_pause_seconds_bucket{instance="short", le="0.5"}'
        values: 0+7x20
    promql_expr_test:
      - expr: count by (alertname, instance) (ALERTS{alertstate="firing"})
        eval_time: 9m
        exp_samples: []
      - expr: count by (alertname, instance) (ALERTS{alertstate="firing"})
        eval_time: 11m
        exp_samples:
          - {labels: '{alertname="StallsnoopLongPause", instance="long"}', value: 1}
      - expr: count by (alertname, instance) (ALERTS{alertstate="firing"})
        eval_time: 17m
        exp_samples: []

  - name: a first pause that is long, and an old one on a machine that is new to Prometheus
    interval: 1m
    input_series:
      - series: 'stallsnoop_pause_seconds_count{instance="first"}'
        values: _x10 1x10
      - series: 'stallsnoop_pause_seconds_bucket{instance="first", le="0.5"}'
        values: _x10 0x10
      - series: 'stallsnoop_recording{instance="first"}'
        values: 1x20
      - series: 'stallsnoop_pause_seconds_count{instance="new"}'
        values: _x10 1x10
      - series: 'stallsnoop_pause_seconds_bucket{instance="new", le="0.5"}'
        values: _x10 0x10
      - series: 'stallsnoop_recording{instance="new"}'
        values: _x10 1x10
    promql_expr_test:
      - expr: count by (alertname, instance) (ALERTS{alertstate="firing"})
        eval_time: 11m
        exp_samples:
          - {labels: '{alertname="StallsnoopLongPause", instance="first"}', value: 1}
      - expr: count by (alertname, instance) (ALERTS{alertstate="firing"})
        eval_time: 17m
        exp_samples: []

  - name: paused 10% and 1% of the time
    interval: 1m
    input_series:
      - series: 'stallsnoop_pause_seconds_sum{instance="often"}'
        values: 0+6x20
      - series: 'stallsnoop_pause_seconds_sum{instance="seldom"}'
        values: 0+0.6x20
    promql_expr_test:
      - expr: count by (alertname, instance) (ALERTS{alertstate="firing"})
        eval_time: 15m
        exp_samples:
          - {labels: '{alertname="StallsnoopOftenPaused", instance="often"}', value: 1}

  - name: throttling, and waiting for locks
    interval: 1m
    input_series:
      - series: 'stallsnoop_stall_seconds_total{instance="quota", cause="throttled"}'
        values: 0+60x20
      - series: 'stallsnoop_stall_seconds_total{instance="locks", cause="lock"}'
        values: 0+60x20
    promql_expr_test:
      - expr: count by (alertname, instance) (ALERTS{alertstate="firing"})
        eval_time: 15m
        exp_samples:
          - {labels: '{alertname="StallsnoopThreadsStalled", instance="quota"}', value: 1}

  - name: steady loss, and one burst
    interval: 1m
    input_series:
      - series: 'stallsnoop_lost_records_total{instance="steady", kind="wait"}'
        values: 0+5x20
      - series: 'stallsnoop_lost_records_total{instance="burst", kind="wait"}'
        values: 0x10 900x10
    promql_expr_test:
      - expr: count by (alertname, instance) (ALERTS{alertstate="firing"})
        eval_time: 14m
        exp_samples:
          - {labels: '{alertname="StallsnoopLosingRecords", instance="steady"}', value: 1}

  - name: a full thread table
    interval: 1m
    input_series:
      - series: 'stallsnoop_missed_threads_total{instance="full"}'
        values: 0x5 3x5
      - series: 'stallsnoop_missed_threads_total{instance="roomy"}'
        values: 0x10
    promql_expr_test:
      - expr: count by (alertname, instance) (ALERTS{alertstate="firing"})
        eval_time: 8m
        exp_samples:
          - {labels: '{alertname="StallsnoopMissingThreads", instance="full"}', value: 1}

  - name: stopped, killed and restarted
    interval: 1m
    input_series:
      - series: 'stallsnoop_recording{instance="stopped"}'
        values: 1x8 0x11
      - series: 'stallsnoop_recording{instance="killed"}'
        values: 1x20
      - series: 'stallsnoop_updated_timestamp_seconds{instance="killed"}'
        values: 0x20
      - series: 'stallsnoop_recording{instance="restarted"}'
        values: 1x13 0 1x5
      - series: 'stallsnoop_updated_timestamp_seconds{instance="restarted"}'
        values: 0+60x20
    promql_expr_test:
      - expr: count by (alertname, instance) (ALERTS{alertstate="firing"})
        eval_time: 15m
        exp_samples:
          - {labels: '{alertname="StallsnoopNotRecording", instance="killed"}', value: 1}
          - {labels: '{alertname="StallsnoopNotRecording", instance="stopped"}', value: 1}
