# Example Prometheus rules for "stallctl start --metrics". Set the thresholds to suit the service.
groups:
  - name: stallsnoop
    rules:
      # A process's series begins with its first pause, which increase() alone would miss. The
      # second half catches that, unless it is only the scraping that has just begun.
      - alert: StallsnoopLongPause
        expr: |
          increase(stallsnoop_pause_seconds_count[5m])
            > ignoring (le) increase(stallsnoop_pause_seconds_bucket{le="0.5"}[5m])
          or
          (
            stallsnoop_pause_seconds_count > ignoring (le) stallsnoop_pause_seconds_bucket{le="0.5"}
            unless stallsnoop_pause_seconds_count offset 5m
            and on (job, instance) stallsnoop_recording offset 5m
          )
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.process }} on {{ $labels.instance }} paused for over 500 ms"
          action: "stallctl dump && stallctl report"

      - alert: StallsnoopOftenPaused
        expr: rate(stallsnoop_pause_seconds_sum[5m]) > 0.05
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.process }} on {{ $labels.instance }} is paused over 5% of the time"
          action: "stallctl dump && stallctl report"

      # The rate is the average number of threads that are waiting.
      - alert: StallsnoopThreadsStalled
        expr: rate(stallsnoop_stall_seconds_total{cause=~"throttled|memory|fault|disk"}[5m]) > 0.5
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "Threads on {{ $labels.instance }} keep stalling: {{ $labels.cause }}"
          action: "stallctl dump && stallctl report"

      - alert: StallsnoopLosingRecords
        expr: sum without (kind) (rate(stallsnoop_lost_records_total[5m])) > 0
        for: 10m
        labels:
          severity: info
        annotations:
          summary: "The recorder on {{ $labels.instance }} keeps losing records"
          action: "Raise the module's ring_kb, lower --max-rate, or narrow the target"

      - alert: StallsnoopMissingThreads
        expr: increase(stallsnoop_missed_threads_total[15m]) > 0
        labels:
          severity: info
        annotations:
          summary: "The recorder on {{ $labels.instance }} has no room for some threads"
          action: "Raise the module's max_tasks"

      # A recorder that was killed leaves its last file, which node_exporter goes on serving.
      - alert: StallsnoopNotRecording
        expr: stallsnoop_recording == 0 or time() - stallsnoop_updated_timestamp_seconds > 300
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "The recorder on {{ $labels.instance }} has stopped"
          action: "systemctl status stallsnoop; stallctl doctor"
