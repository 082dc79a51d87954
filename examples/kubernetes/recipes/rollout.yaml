title: Roll out the API
description: Gives the API a new version, one region at a time. If one does not come up, all go back.
parameters:
  - { key: version, input_type: string, requirement: required, pattern: "[0-9.]+", description: "Such as 1.5.0" }
lock: rollout-api
lock_wait: 30m
steps:
  # Read first, so that the undos are known, and on the same card.
  - id: before
    for_each: &regions [eu, us, ap]
    tool: k8s__get
    args: { namespace: "{{ item }}", kind: deployments, name: api, output: json }
  - id: rollout
    title: Roll out {{ version }}
    for_each: *regions
    as: region
    approve: together
    steps:
      - id: deploy
        tool: k8s__set_image
        args: { namespace: "{{ region }}", deployment: api, image: "example/api:{{ version }}" }
        undo:
          tool: k8s__set_image
          args:
            namespace: "{{ region }}"
            deployment: api
            image: "{{ steps.before.by_item[region].data.spec.template.spec.containers[0].image }}"
      - id: up
        tool: k8s__get
        args: { namespace: "{{ region }}", kind: deployments, name: api, output: json }
        until: >-
          steps.up.data.status.observedGeneration == steps.up.data.metadata.generation
          and steps.up.data.status.updatedReplicas == steps.up.data.spec.replicas
          and steps.up.data.status.availableReplicas == steps.up.data.status.replicas
        timeout: 5m
