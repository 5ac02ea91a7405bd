# On every node, rdmastat writes a file and node_exporter serves it on port 19100.
apiVersion: v1
kind: Namespace
metadata:
  name: rdma-monitoring
  labels:
    # The lower levels forbid hostPID, hostNetwork and hostPath.
    pod-security.kubernetes.io/enforce: privileged
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: rdmastat
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: rdmastat}
  template:
    metadata:
      labels: {app.kubernetes.io/name: rdmastat}
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "19100"
    spec:
      hostPID: true      # to see the owners of RDMA objects
      hostNetwork: true  # to see the adapters' counters and netdevs
      automountServiceAccountToken: false
      nodeSelector: {kubernetes.io/os: linux}
      tolerations:
        - operator: Exists
      securityContext:
        runAsNonRoot: true
        runAsUser: 65534
        runAsGroup: 65534
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: rdmastat
          image: rdmastat
          args:
            - --format=prometheus
            - --output=/textfile/rdma.prom
            - --group-by=pod,namespace
            - "15"
          securityContext: &unprivileged
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          resources:
            requests: {cpu: 10m, memory: 32Mi}
          volumeMounts:
            - {name: textfile, mountPath: /textfile}
            - {name: config, mountPath: /etc/rdmastat.conf, subPath: rdmastat.conf}
            - {name: pod-names, mountPath: /var/log/containers, readOnly: true}
        - name: node-exporter
          image: rdmastat
          command:
            - prometheus-node-exporter
            - --web.listen-address=[$(NODE_IP)]:19100
            - --web.disable-exporter-metrics
            - --collector.disable-defaults
            - --collector.textfile
            - --collector.textfile.directory=/textfile
          env:
            - name: NODE_IP
              valueFrom: {fieldRef: {fieldPath: status.hostIP}}
          ports:
            - {name: metrics, containerPort: 19100}
          securityContext: *unprivileged
          resources:
            requests: {cpu: 10m, memory: 32Mi}
          volumeMounts:
            - {name: textfile, mountPath: /textfile, readOnly: true}
      volumes:
        # Any user may write an emptyDir. A hostPath would be root's.
        - name: textfile
          emptyDir: {medium: Memory}
        - name: config
          configMap: {name: rdmastat}
        # Only links are here. The logs that they point to stay out of reach.
        - name: pod-names
          hostPath: {path: /var/log/containers}
