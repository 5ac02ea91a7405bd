# For `promtool test rules`, which test_dashboards.py runs: what fires, and when it ends.
rule_files: [../../contrib/prometheus/rdma.rules.yml]
tests:
  - name: a fault fires one alert, and a blink none
    interval: 1m
    input_series:
      - series: 'rdma_finding{instance="a",device="d",port="1",rule="down"}'
        values: _ 2 stale 2 2 2 stale
      - series: 'rdma_finding{instance="a",device="d",port="1",rule="flapping"}'
        values: _x6 1 1 stale
      - {series: 'rdma_finding{instance="a",device="d",rule="temperature"}', values: _x8 2 2 1 1 stale}
      - {series: 'rdma_finding{instance="a",rule="down"}', values: _x12 2 2 1 1 stale}
      - {series: 'rdma_device_info{instance="a",device="d",slot="17",pci="0:1"}', values: 1x5 stale}
      - series: 'rdma_port_info{instance="a",device="d",port="1",mac="a:b",down_reason="no cable"}'
        values: 1x18
      - {series: 'rdma_port_info{instance="a",device="d",port="2",mac="c:d"}', values: 1x18}
    promql_expr_test:
      - {expr: &firing 'count by (alertname) (ALERTS{alertstate="firing"})', eval_time: 1m}
      - expr: *firing
        eval_time: 4m
        exp_samples: [{labels: '{alertname="RDMAPortCritical"}', value: 1}]
      - {expr: *firing, eval_time: 7m}
      - expr: *firing
        eval_time: 9m
        exp_samples: [{labels: '{alertname="RDMAAdapterCritical"}', value: 1}]
      - expr: *firing
        eval_time: 11m
        exp_samples: [{labels: '{alertname="RDMAAdapterWarning"}', value: 1}]
      - expr: *firing
        eval_time: 13m
        exp_samples: [{labels: '{alertname="RDMANodeCritical"}', value: 1}]
      - expr: *firing
        eval_time: 15m
        exp_samples: [{labels: '{alertname="RDMANodeWarning"}', value: 1}]
      - {expr: *firing, eval_time: 16m}
    alert_rule_test:
      - alertname: RDMAPortCritical
        eval_time: 4m
        exp_alerts:
          - exp_labels: {severity: critical, instance: a, device: d, port: 1, rule: down}
            exp_annotations:
              summary: "d:1 on a: the link is down"
              description: >-
                Slot 17. PCI 0:1. MAC a:b. The driver says: no cable.
                rdmastat --health on the node says more.
      - alertname: RDMAAdapterCritical
        eval_time: 9m
        exp_alerts:
          - exp_labels: {severity: critical, instance: a, device: d, rule: temperature}
            exp_annotations:
              summary: "d on a: the adapter or its transceiver is too hot"
              description: Slot 17. PCI 0:1. rdmastat --health on the node says more.
      - alertname: RDMANodeCritical
        eval_time: 13m
        exp_alerts:
          - exp_labels: {severity: critical, instance: a, rule: down}
            exp_annotations:
              summary: "a: no port is active"
              description: rdmastat --health on the node says more.

  - name: the flap of a repaired link is no second alert, but a lasting warning and a short flap are
    interval: 1m
    input_series:
      - {series: 'rdma_finding{instance="a",port="repaired",rule="down"}', values: _ 2 2 stale}
      - {series: 'rdma_finding{instance="a",port="repaired",rule="flapping"}', values: _x3 1x8 stale}
      - {series: 'rdma_finding{instance="a",port="lasting",rule="slow"}', values: _ 2 2 1x18}
      - {series: 'rdma_finding{instance="a",port="short",rule="down"}', values: _ 2 stale}
      - {series: 'rdma_finding{instance="a",port="short",rule="flapping"}', values: _x2 1x9 stale}
    promql_expr_test:
      - expr: >
          count by (port) (max_over_time(ALERTS{alertname="RDMAPortWarning",alertstate="firing"}[1h]))
        eval_time: 20m
        exp_samples: [{labels: '{port="lasting"}', value: 1}, {labels: '{port="short"}', value: 1}]

  - name: timeouts stand in only for a missing retries_exceeded, and a stray one is no fault
    interval: 1m
    input_series:
      - {series: 'rdma_port_timeouts_total{instance="old"}', values: 50x5 57x12}
      - {series: 'rdma_port_timeouts_total{instance="stray"}', values: 50x5 51x2 52x9}
      - {series: 'rdma_port_timeouts_total{instance="recovers"}', values: 0+100x18}
      - {series: 'rdma_port_retries_exceeded_total{instance="recovers"}', values: 3x18}
      - {series: 'rdma_port_timeouts_total{instance="new"}', values: 50x5 57x12}
      - {series: 'rdma_port_retries_exceeded_total{instance="new"}', values: 3x5 4x12}
      - {series: 'rdma_device_retries_exceeded_total{instance="whole"}', values: 3x5 4x12}
    promql_expr_test:
      - {expr: &nodes 'count by (instance) (ALERTS{alertstate="firing"})', eval_time: 5m}
      - expr: *nodes
        eval_time: 9m
        exp_samples:
          - {labels: '{instance="old"}', value: 1}
          - {labels: '{instance="new"}', value: 1}
          - {labels: '{instance="whole"}', value: 1}
      - {expr: *nodes, eval_time: 12m}

  - name: a service that stops or hangs, and a node without a verdict
    interval: 1m
    input_series:
      - {series: 'rdma_host_health{instance="stops"}', values: 0 0 stale _x17 0x3}
      - {series: 'up{instance="stops"}', values: 1x23}
      - {series: 'rdma_host_health{instance="off"}', values: 0 0 stale}
      - {series: 'up{instance="off"}', values: 1 1 0x21}
      - series: 'node_textfile_mtime_seconds{instance="hangs",file="/textfiles/rdma.prom"}'
        values: 0x19 1200+60x3
      - {series: 'node_textfile_mtime_seconds{instance="other",file="apt.prom"}', values: 0x23}
      - {series: 'rdma_host_health{instance="unknown"}', values: 3x19 0x3}
    promql_expr_test:
      - {expr: *nodes, eval_time: 5m}
      - expr: *nodes
        eval_time: 19m
        exp_samples:
          - {labels: '{instance="stops"}', value: 1}
          - {labels: '{instance="hangs"}', value: 1}
          - {labels: '{instance="unknown"}', value: 1}
      - {expr: *nodes, eval_time: 21m}

  - name: a job near its memlock limit fires once, under any groupings
    interval: 1m
    input_series:
      - {series: 'rdma_by_job_memlock_percent{instance="a",slurm_job="7"}', values: 10 85 0 stale}
      - {series: 'rdma_by_user_memlock_percent{instance="a",user="u"}', values: 10 85 0 stale}
    promql_expr_test:
      - {expr: *firing, eval_time: 0m}
      - expr: *firing
        eval_time: 1m
        exp_samples: [{labels: '{alertname="RDMAMemlockNearLimit"}', value: 1}]
      - {expr: *firing, eval_time: 2m}
