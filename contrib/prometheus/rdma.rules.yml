# Alerts for rdmastat.service. Name this file under rule_files in prometheus.yml.
#
# Each finding is one alert, with its `rule` as a label. Its slot, GUID and MAC are only in the
# description, since a label that changed would end the alert and begin another.
groups:
  - name: rdma
    rules:
      - alert: RDMAPortCritical
        expr: rdma_finding{port!=""} == 2
        for: 1m
        labels: {severity: critical}
        annotations: &finding
          summary: >-
            {{- $rule := $labels.rule }}
            {{- with $labels.device }}{{ . }}{{ with $labels.port }}:{{ . }}{{ end }} on {{ end }}
            {{- $labels.instance }}:
            {{- if eq $rule "missing" }} an adapter or a port is missing
            {{- else if eq $rule "unresponsive" }} the adapter does not answer
            {{- else if eq $rule "down" }} {{ if $labels.port }}the link is down
              {{- else }}no port is active{{ end }}
            {{- else if eq $rule "init" }} no subnet manager has activated the port
            {{- else if eq $rule "slow" }} the link is too slow
            {{- else if eq $rule "flapping" }} the link has gone down and come back
            {{- else if eq $rule "link_errors" }} packets arrive damaged
            {{- else if eq $rule "margin" }} the link has little margin left before FEC fails
            {{- else if eq $rule "pcie_link" }} the PCIe link is too slow or too narrow
            {{- else if eq $rule "pcie_errors" }} the PCIe link has errors
            {{- else if eq $rule "temperature" }} the adapter or its transceiver is too hot
            {{- else if eq $rule "reset" }} the adapter has been reset
            {{- else if eq $rule "firmware" }} the firmware reports errors
            {{- else if eq $rule "settings" }} a setting, such as the MTU, is not that of like ports
            {{- else if eq $rule "bond" }} a member of the bond is down
            {{- else if eq $rule "pause" }} the port keeps pausing its switch
            {{- else if eq $rule "gid" }} the RoCE address is gone or has moved
            {{- else if eq $rule "uverbs" }} programs cannot open the adapter
            {{- else if eq $rule "saturated" }} an error counter is full, and hides new errors
            {{- else }} {{ $rule }}{{ end }}
          # An adapter that is gone has left its slot in the last day's samples.
          description: >-
            {{- $device := printf "instance=%q,device=%q" $labels.instance $labels.device }}
            {{- range printf "topk(1, last_over_time(rdma_device_info{%s}[1d]))" $device | query }}
            {{- with .Labels.slot }}Slot {{ . }}. {{ end }}
            {{- with .Labels.pci }}PCI {{ . }}. {{ end }}
            {{- end }}
            {{- range printf "topk(1, rdma_port_info{%s,port=%q})" $device $labels.port | query }}
            {{- with .Labels.port_guid }}GUID {{ . }}. {{ end }}
            {{- with .Labels.mac }}MAC {{ . }}. {{ end }}
            {{- with .Labels.down_reason }}The driver says: {{ . }}. {{ end }}
            {{- end -}}
            rdmastat --health on the node says more.
      # A link that is back is still `flapping` for ten minutes, which is no new fault.
      - alert: RDMAPortWarning
        expr: >
          rdma_finding{port!=""} == 1 unless ignoring (alertname, alertstate, severity, rule)
            max_over_time(ALERTS{alertname="RDMAPortCritical", alertstate="firing"}[10m])
        for: 1m
        labels: {severity: warning}
        annotations: *finding

      - alert: RDMAAdapterCritical
        expr: rdma_finding{device!="", port=""} == 2
        for: 1m
        labels: {severity: critical}
        annotations: *finding
      - alert: RDMAAdapterWarning
        expr: rdma_finding{device!="", port=""} == 1
        for: 1m
        labels: {severity: warning}
        annotations: *finding

      - alert: RDMANodeCritical
        expr: rdma_finding{device=""} == 2
        for: 1m
        labels: {severity: critical}
        annotations: *finding
      - alert: RDMANodeWarning
        expr: rdma_finding{device=""} == 1
        for: 1m
        labels: {severity: warning}
        annotations: *finding

      - alert: RDMANodeUnknown
        expr: rdma_host_health == 3
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has no RDMA device, or cannot read all that its verdict needs"
          description: >
            rdmastat --health on the node says which. Where a node without RDMA is fine, put
            Expect 0 in /etc/rdmastat.conf.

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
