# For Skein's Helm chart: what the k8s tools may do through its service account. Secrets are not among it.
serviceAccount:
  roles:
    - namespaces: [eu, us, ap]
      rules:
        - { apiGroups: [""], resources: [pods, pods/log, services, events], verbs: [get, list] }
        - { apiGroups: [apps], resources: [deployments, replicasets], verbs: [get, list, watch] }
        - { apiGroups: [apps], resources: [deployments, deployments/scale], verbs: [get, patch] }
