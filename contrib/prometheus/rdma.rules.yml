# Alerts for rdmastat.service. Name this file under rule_files in prometheus.yml.
#
# A device's health includes its ports', and a node's its devices'. So that a fault fires once, each
# rule leaves out what the one before it has found.
groups:
  - name: rdma
    rules:
      - alert: RDMAPortCritical
        expr: rdma_port_health == 2
        for: 1m
        labels: {severity: critical}
        annotations: &port
          summary: "{{ $labels.device }}:{{ $labels.port }} on {{ $labels.instance }} has a fault"
          description: &advice "journalctl -u rdmastat on the node gives the cause."
      # A link that is back is still `flapping` for ten minutes, which is no new fault.
      - alert: RDMAPortWarning
        expr: >
          rdma_port_health == 1 unless ignoring (alertname, alertstate, severity)
            max_over_time(ALERTS{alertname="RDMAPortCritical", alertstate="firing"}[10m])
        for: 1m
        labels: {severity: warning}
        annotations: *port

      - alert: RDMAAdapterCritical
        expr: rdma_device_health == 2 unless ignoring (port) rdma_port_health == 2
        for: 1m
        labels: {severity: critical}
        annotations: &adapter
          summary: "{{ $labels.device }} on {{ $labels.instance }} has a fault"
          description: *advice
      - alert: RDMAAdapterWarning
        expr: rdma_device_health == 1 unless ignoring (port) rdma_port_health == 1
        for: 1m
        labels: {severity: warning}
        annotations: *adapter

      - alert: RDMANodeCritical
        expr: rdma_host_health == 2 unless ignoring (device) rdma_device_health == 2
        for: 1m
        labels: {severity: critical}
        annotations: &node
          summary: "{{ $labels.instance }} lacks an RDMA adapter or port"
          description: *advice
      - alert: RDMANodeWarning
        expr: rdma_host_health == 1 unless ignoring (device) rdma_device_health == 1
        for: 1m
        labels: {severity: warning}
        annotations: *node

      - alert: RDMANodeUnknown
        expr: rdma_host_health == 3
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has no RDMA device, or cannot read one"
          description: "Where a node without RDMA is fine, add --expect 0 to RDMASTAT_OPTIONS."

      # A node that is down as a whole is left to your rule on `up`.
      - alert: RDMAReadingsStopped
        expr: >
          (max_over_time(rdma_host_health[1d]) unless rdma_host_health)
            and on (instance, job) up == 1
          or time() - node_textfile_mtime_seconds{file=~"(.*/)?rdma[.]prom"} > 300
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "rdmastat on {{ $labels.instance }} has stopped reporting"
          description: "See systemctl status rdmastat on the node."

      # mlx5 before Linux 6.11 counts only the timeouts, of which a queue pair survives seven.
      - alert: RDMARetriesExceeded
        expr: >
          increase({__name__=~"rdma_(port|device)_retries_exceeded_total"}[5m]) > 0
          or increase({__name__=~"rdma_(port|device)_timeouts_total"}[5m]) >= 7
            unless {__name__=~"rdma_(port|device)_retries_exceeded_total"}
        labels: {severity: warning}
        annotations:
          summary: "Queue pairs of {{ $labels.device }} on {{ $labels.instance }} get no answer"
          description: >
            The fault may lie with the peer or the fabric. journalctl -u rdmastat on the node
            names the jobs.

      # Registrations fail at 100.
      - alert: RDMAMemlockNearLimit
        expr: max by (instance, job) ({__name__=~"rdma_by_[a-z]+_memlock_percent"}) > 80
        labels: {severity: warning}
        annotations:
          summary: "A process on {{ $labels.instance }} has pinned most of its memlock limit"
          description: "rdmastat -g job -m 'memlock_*' on the node names the job."
