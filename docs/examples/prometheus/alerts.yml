# Each rule joins the replicas, so a fault raises one alert however many servers see it.
groups:
  - name: tidemark
    rules:
      # The thresholds are the table's own `warn_after` and `error_after`.
      - alert: TableGettingStale
        expr: min by (job, table) (tidemark_table_verdict) == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.table }} is older than its warn_after"

      - alert: TableStale
        expr: min by (job, table) (tidemark_table_verdict) == 2
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.table }} is older than its error_after"

      - alert: TableUnreadable
        expr: min by (job, table) (tidemark_table_up) == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.table }} cannot be read; /v1/tables has the error"

      # The lag is the age of the oldest unread change, so a quiet table does not raise this.
      - alert: ConsumerStalled
        expr: min by (job, table, consumer) (tidemark_consumer_lag_seconds) > 3600
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: >-
            {{ $labels.consumer }} has left a change of {{ $labels.table }} unread for
            {{ $value | humanizeDuration }}

      - alert: ConsumerExpired
        expr: max by (job, table, consumer) (tidemark_consumer_expired) == 1
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.consumer }} has lost changes of {{ $labels.table }}; reset it"

      # Without a server the rules above have no series, and fall silent.
      - alert: TidemarkDown
        expr: max by (job) (up{job="tidemark"}) == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No tidemark server answers
