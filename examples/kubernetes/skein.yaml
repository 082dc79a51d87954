groups:
  sre: [slack:S0456]

extensions:
  k8s:
    type: custom
    description: The cluster of the current kubeconfig
    optional_env_keys: [KUBECONFIG]
    timeout: 60
    tools:
      get:
        description: Lists the objects of a kind, or shows one of them.
        read_only: true
        parameters:
          - &namespace { key: namespace, pattern: "[a-z0-9][a-z0-9-]*" }
          # Secrets are not among them.
          - { key: kind, input_type: select, options: [deployments, replicasets, pods, services, events] }
          - { key: name, requirement: optional, pattern: "[a-z0-9][a-z0-9.-]*" }
          - { key: output, input_type: select, options: [wide, yaml, json], default: wide }
        run: [kubectl, get, "--namespace={{ namespace }}", "--output={{ output }}", "{{ kind }}", "{{ name }}"]
      logs:
        description: Shows the last lines that a pod has logged.
        read_only: true
        parameters:
          - *namespace
          - { key: pod, pattern: "[a-z0-9][a-z0-9.-]*" }
          - { key: lines, input_type: number, default: 200 }
        run: [kubectl, logs, "--namespace={{ namespace }}", "--tail={{ lines }}", --all-containers, "{{ pod }}"]

      diff:
        description: Shows what applying a manifest would change.
        read_only: true
        parameters: [&manifest { key: manifest, description: "As YAML, with its namespace in it" }]
        run: [kubectl, diff, --filename, "-"]
        stdin: "{{ manifest }}"
        ok_exit: [0, 1]
      apply:
        title: Apply a manifest
        description: Creates or updates the objects of a manifest.
        parameters: [*manifest]
        run: [kubectl, apply, --filename, "-"]
        stdin: "{{ manifest }}"

      scale_diff:
        description: Shows how many replicas a deployment has, beside how many it would have.
        read_only: true
        parameters: &scaling
          - *namespace
          - &deployment { key: deployment, pattern: "[a-z0-9][a-z0-9.-]*" }
          - { key: replicas, input_type: number }
        run:
          - kubectl
          - get
          - --namespace={{ namespace }}
          - deployment/{{ deployment }}
          - '--output=jsonpath=-replicas: {.spec.replicas}{"\n"}+replicas: {{ replicas }}'
      scale:
        title: Scale a deployment
        description: Sets how many replicas a deployment has.
        parameters: *scaling
        run: [kubectl, scale, "--namespace={{ namespace }}", "deployment/{{ deployment }}", "--replicas={{ replicas }}"]

      undo_target:
        description: Shows the pod template that undoing a rollout would bring back.
        read_only: true
        parameters: [*namespace, *deployment]
        run: [kubectl, rollout, undo, "--namespace={{ namespace }}", "deployment/{{ deployment }}", --dry-run=client]
      rollout_undo:
        title: Undo a rollout
        description: Takes a deployment back to its previous revision.
        parameters: [*namespace, *deployment]
        run: [kubectl, rollout, undo, "--namespace={{ namespace }}", "deployment/{{ deployment }}"]

previews:
  k8s__apply:
    tool: k8s__diff
    ignore: ["^diff -u", "^[+-]{3} ", "^@@", "^[ +-] +(generation|resourceVersion|creationTimestamp|uid):"]
  k8s__scale: { tool: k8s__scale_diff }
  k8s__rollout_undo: { tool: k8s__undo_target }

commands:
  scale: k8s__scale

default_approve: { by: [sre], requester: false, expires: 1h }
rules:
  - name: a manifest takes two
    tool: k8s__apply
    approve: &two { by: [sre], count: 2, requester: false, expires: 1h }
  - name: scaling to zero takes two
    tool: k8s__scale
    when: { replicas: { lt: 1 } }
    approve: *two
