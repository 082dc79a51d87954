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
    tool: k8s__image
    args: { namespace: "{{ item }}", deployment: api }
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
          args: { namespace: "{{ region }}", deployment: api, image: "{{ steps.before.by_item[region].text }}" }
      - id: up
        tool: k8s__rollout_status
        args: { namespace: "{{ region }}", deployment: api }
        until: "'successfully rolled out' in steps.up.text"
        timeout: 5m
