recipes: [recipes]

groups:
  sre: [slack:S0456]

extensions:
  k8s:
    type: custom
    description: The cluster of the current kubeconfig or service account
    # In a pod with no kubeconfig, the last two lead kubectl to the pod's service account.
    optional_env_keys: &cluster [KUBECONFIG, KUBERNETES_SERVICE_HOST, KUBERNETES_SERVICE_PORT]
    timeout: 60
    # The others serve only as previews.
    available_tools: [get, logs, image, rollout_status, apply, scale, set_image, rollout_undo]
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
      image:
        description: Shows the image of the container that has its deployment's name.
        read_only: true
        parameters: [*namespace, &deployment { key: deployment, pattern: "[a-z0-9][a-z0-9.-]*" }]
        # By name, since a sidecar may come first.
        run:
          - kubectl
          - get
          - --namespace={{ namespace }}
          - deployment/{{ deployment }}
          - --output=jsonpath={.spec.template.spec.containers[?(@.name=="{{ deployment }}")].image}
      rollout_status:
        description: Says whether a deployment's rollout is complete.
        read_only: true
        parameters: [*namespace, *deployment]
        run: [kubectl, rollout, status, "--namespace={{ namespace }}", "deployment/{{ deployment }}", --watch=false]

      diff:
        description: Shows what applying a manifest would change.
        read_only: true
        parameters: [&manifest { key: manifest, description: "As YAML, with its namespace in it" }]
        # The last applied configuration would show a Secret's values, which kubectl otherwise masks.
        run: [bash, -o, pipefail, -c, "kubectl diff --filename - | sed '/^. *{.apiVersion.:/d'"]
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
          - *deployment
          - { key: replicas, input_type: number, pattern: "[0-9]+" }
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

      image_diff:
        description: Shows the image that a deployment has, beside the one that it would have.
        read_only: true
        parameters: &imaging [*namespace, *deployment, { key: image, pattern: "[a-z0-9][A-Za-z0-9./:@_-]*" }]
        run:
          - kubectl
          - get
          - --namespace={{ namespace }}
          - deployment/{{ deployment }}
          - '--output=jsonpath=-image: {.spec.template.spec.containers[?(@.name=="{{ deployment }}")].image}{"\n"}+image: {{ image }}'
      set_image:
        title: Set an image
        description: Gives a new image to the container that has its deployment's name.
        parameters: *imaging
        run:
          [
            kubectl,
            set,
            image,
            "--namespace={{ namespace }}",
            "deployment/{{ deployment }}",
            "{{ deployment }}={{ image }}",
          ]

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

  helm:
    type: custom
    description: The Helm releases of that cluster
    optional_env_keys: *cluster
    timeout: 60
    available_tools: [list, history, rollback]
    tools:
      list:
        description: Lists the releases of a namespace.
        read_only: true
        parameters: [*namespace]
        run: [helm, list, "--namespace={{ namespace }}", --max=5000, --output=json]
      history:
        description: Lists the revisions of a release.
        read_only: true
        parameters: [*namespace, &release { key: release, pattern: "[a-z0-9][a-z0-9.-]*" }]
        run: [helm, history, "--namespace={{ namespace }}", --output=json, "{{ release }}"]
      rollback_diff:
        description: Shows the chart and versions that a release has, beside those of one of its revisions.
        read_only: true
        parameters: [*namespace, *release, { key: revision, pattern: "[0-9]+" }]
        # Not the manifests or the values, which may hold passwords.
        run:
          - bash
          - -ec
          - >-
            now=$(helm get metadata --namespace="$1" "$2");
            then=$(helm get metadata --namespace="$1" "$2" --revision="$3");
            diff -U 9 --label now --label then <(echo "$now") <(echo "$then") || [ $? = 1 ]
          - bash
          - "{{ namespace }}"
          - "{{ release }}"
          - "{{ revision }}"
      rollback:
        title: Roll back a release
        description: Takes a Helm release back to one of its earlier revisions.
        timeout: 330
        parameters:
          - *namespace
          - key: release
            input_type: select
            options_from: { tool: helm__list, args: { namespace: "{{ namespace }}" }, value: item.name }
          - key: revision
            input_type: select
            options_from:
              tool: helm__history
              args: { namespace: "{{ namespace }}", release: "{{ release }}" }
              items: data | selectattr('status', 'equalto', 'superseded') | reverse
              value: item.revision
              label: "{{ item.revision }} · {{ item.chart }} · {{ item.description }}"
        run: [helm, rollback, "--namespace={{ namespace }}", "{{ release }}", "{{ revision }}"]

previews:
  helm__rollback: { tool: helm__rollback_diff }
  k8s__apply:
    tool: k8s__diff
    ignore:
      [
        "^diff -u",
        "^[+-]{3} /",
        "^@@",
        "^.  (generation: [0-9]|resourceVersion:|creationTimestamp:)",
        "uid: [0-9a-f-]{36}$",
      ]
  k8s__set_image: { tool: k8s__image_diff }
  k8s__scale: { tool: k8s__scale_diff }
  k8s__rollout_undo: { tool: k8s__undo_target }

commands:
  scale: k8s__scale
  rollback: helm__rollback

default_approve: { by: [sre], requester: false, expires: 1h }
rules:
  - name: new code takes two
    tool: [k8s__apply, k8s__set_image]
    approve: &two { by: [sre], count: 2, requester: false, expires: 1h }
  - name: scaling to zero takes two
    tool: k8s__scale
    when: { replicas: { lt: 1 } }
    approve: *two
