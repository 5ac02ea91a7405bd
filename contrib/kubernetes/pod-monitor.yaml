# Has a Prometheus that the Prometheus Operator runs scrape the DaemonSet.
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: rdmastat
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: rdmastat}
  podMetricsEndpoints:
    - port: metrics
      # Otherwise the DaemonSet's namespace would replace that of each pod that we report.
      honorLabels: true
      relabelings:
        - {sourceLabels: [__meta_kubernetes_pod_node_name], targetLabel: instance}
