# A node-problem-detector of its own, which runs the health check each minute and sets the node's
# condition RDMAProblem. It opens no port, so it can run beside the cluster's.
apiVersion: v1
kind: ConfigMap
metadata:
  name: rdma-problem-detector
data:
  rdma.json: |
    {
      "plugin": "custom",
      "source": "rdmastat",
      "pluginConfig": {
        "invoke_interval": "60s",
        "timeout": "10s",
        "max_output_length": 500,
        "enable_message_change_based_condition_update": true,
        "skip_initial_status": true
      },
      "conditions": [
        {"type": "RDMAProblem", "reason": "RDMAIsHealthy", "message": "No critical RDMA finding"}
      ],
      "rules": [
        {
          "type": "permanent",
          "condition": "RDMAProblem",
          "reason": "RDMAIsUnhealthy",
          "path": "/opt/rdmastat/rdmastat",
          "args": ["--health=drain", "--since", "/run/rdma-health/record"]
        }
      ]
    }
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: rdma-problem-detector
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: rdma-problem-detector
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "system:node-problem-detector"}
subjects:
  - {kind: ServiceAccount, name: rdma-problem-detector}
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: rdma-problem-detector
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: rdma-problem-detector}
  template:
    metadata:
      labels: {app.kubernetes.io/name: rdma-problem-detector}
    spec:
      hostPID: true
      hostNetwork: true
      serviceAccountName: rdma-problem-detector
      nodeSelector: {kubernetes.io/os: linux}
      tolerations:
        - operator: Exists
      securityContext:
        # The kubelet makes the record's folder for root. No capability comes with it.
        runAsUser: 0
        seccompProfile: {type: RuntimeDefault}
      initContainers:
        - name: copy-rdmastat
          image: rdmastat
          command: [sh, -c, "cp /usr/bin/rdmastat /usr/lib/*/libmnl.so.0 /opt/rdmastat"]
          securityContext: &unprivileged
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: program, mountPath: /opt/rdmastat}
      containers:
        - name: node-problem-detector
          image: registry.k8s.io/node-problem-detector/node-problem-detector:v0.8.20
          command:
            - /node-problem-detector
            - --config.custom-plugin-monitor=/config/rdma.json
            - --port=0
            - --prometheus-port=0
          env:
            - {name: LD_LIBRARY_PATH, value: /opt/rdmastat}
            - name: NODE_NAME
              valueFrom: {fieldRef: {fieldPath: spec.nodeName}}
          securityContext: *unprivileged
          resources:
            requests: {cpu: 10m, memory: 64Mi}
          volumeMounts:
            - {name: program, mountPath: /opt/rdmastat, readOnly: true}
            - {name: monitor, mountPath: /config}
            - {name: config, mountPath: /etc/rdmastat.conf, subPath: rdmastat.conf}
            - {name: record, mountPath: /run/rdma-health}
      volumes:
        - name: program
          emptyDir: {}
        - name: monitor
          configMap: {name: rdma-problem-detector}
        - name: config
          configMap: {name: rdmastat}
        # On the node, so that a new pod does not forget a bad cable.
        - name: record
          hostPath: {path: /run/rdma-health, type: DirectoryOrCreate}
