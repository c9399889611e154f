# Sample Prometheus alert rules, for a scrape job named sluice. Outside a venue's trading hours,
# mute SluiceVenueNotUp in Alertmanager.
groups:
  - name: sluice
    rules:
      - alert: SluiceUnreachable
        expr: up{job="sluice"} == 0
        for: 30s
        labels: { severity: critical }
        annotations:
          summary: "The gateway at {{ $labels.instance }} does not answer"

      - alert: SluiceVenueNotUp
        expr: sluice_venue_state{state="up"} == 0
        for: 30s
        labels: { severity: critical }
        annotations:
          summary: "No order can leave for {{ $labels.venue }}"
          description: "sluice status shows its state, its last Logout text and the last error."

      - alert: SluiceThrottledByVenue
        expr: increase(sluice_venue_throttled_total[5m]) > 0
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.venue }} throttled the gateway"
          description: "A limit is set too high or is missing, or the account has another user."

      - alert: SluiceUnknownOrders
        expr: sluice_orders_unknown > 0
        for: 30s
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.venue }} may or may not hold orders of {{ $labels.strategy }}"
          description: "List them with sluice orders --unknown, ask the venue, and settle them."

      - alert: SluiceCancelsStuck
        expr: sluice_cancels_stuck > 0
        for: 10s
        labels: { severity: critical }
        annotations:
          summary: "Orders of {{ $labels.strategy }} stay open at {{ $labels.venue }}, though the gateway is cancelling them"
          description: "sluice orders --stuck shows the venue's last answers. Cancel them in the venue's own interface."

      - alert: SluiceQuotesStuck
        expr: sluice_quotes_stuck == 1
        for: 10s
        labels: { severity: critical }
        annotations:
          summary: "Quotes of {{ $labels.strategy }} may still rest at {{ $labels.venue }}, though the gateway is to cancel them"
          description: "sluice status says why. Cancel them in the venue's own interface."

      - alert: SluiceDiskFull
        expr: sluice_disk_full == 1
        labels: { severity: critical }
        annotations:
          summary: "Orders are halted at {{ $labels.instance }}, because the disk is full"
          description: "Cancels go on. Free some space, and orders resume."

      - alert: SluiceMessageLogsStopped
        expr: sluice_message_logs_stopped == 1
        labels: { severity: warning }
        annotations:
          summary: "The disk at {{ $labels.instance }} is nearly full, and messages are not logged"

      - alert: SluiceRedisFailing
        expr: sluice_redis_failing == 1
        for: 30s
        labels: { severity: critical }
        annotations:
          summary: "Shared limits hold orders back at {{ $labels.instance }}"

      - alert: SluiceReportsWithNoOwner
        expr: delta(sluice_venue_orphaned_reports[10m]) > 0
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.venue }} reported on orders that no strategy owns"
          description: "A fill among them is a position that no strategy knows of. The status page shows the latest."

      - alert: SluiceOrdersLostToLimits
        expr: sum without (cause) (rate(sluice_requests_rejected_total{cause=~"rate limit|expired|queue full"}[5m])) > 0.05 * rate(sluice_requests_received_total[5m])
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "Over 5% of the requests of {{ $labels.strategy }} find no slot"
          description: "Replay its message log with sluice replay to find the limit that it needs."

      - alert: SluiceReportsUndelivered
        expr: sluice_strategy_backlog_reports > 0 and sluice_strategy_logged_on == 0
        for: 2m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.strategy }} is away, and reports are waiting for it"

      - alert: SluiceReloadFailed
        expr: sluice_reload_failed == 1
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "The gateway at {{ $labels.instance }} refused its configuration file, and runs on the old one"
          description: "sluice status shows the error."

      - alert: SluiceRunawayHalted
        expr: sluice_strategy_halted_by_checks == 1
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.strategy }} had too many risk rejects, and halt_after has halted it"
          description: "sluice status gives the last reject. Its orders are still open: see sluice halt --cancel and --reduce-only."

      - alert: SluiceRiskRejects
        expr: increase(sluice_requests_rejected_total{cause="risk check"}[5m]) > 0
        labels: { severity: warning }
        annotations:
          summary: "Risk checks are rejecting requests of {{ $labels.strategy }}"

      - alert: SluiceRiskLimitNear
        expr: sluice_risk_used{check!="halt_after"} > 0.9 * sluice_risk_allowed
        for: 1m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.strategy }} uses over 90% of its {{ $labels.check }}"

      - alert: SluiceHalted
        expr: sluice_halted == 1 or sluice_venue_halted == 1 or sluice_strategy_halted == 1
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "A halt has been in force for 15 minutes at {{ $labels.instance }}"
