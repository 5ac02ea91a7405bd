# Name your image below, and then: kubectl apply -k contrib/kubernetes
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: rdma-monitoring
images:
  - name: rdmastat
    newName: localhost/rdmastat
    newTag: local
resources:
  - rdmastat.yaml
  # - node-problem-detector.yaml   # sets the node condition RDMAProblem
  # - pod-monitor.yaml             # for the Prometheus Operator
configMapGenerator:
  - name: rdmastat
    files: [rdmastat.conf]
