title: Roll out the API tonight
description: Takes the approval now, and gives the API a new version at night. If it does not come up, it goes back.
parameters:
  - { key: version, input_type: string, requirement: required, pattern: "[0-9.]+", description: Such as 1.5.0 }
  - { key: when, input_type: datetime, requirement: required, description: When to begin }
approve: together
steps:
  - { id: before, title: Note the current image, tool: api__image, show: false }
  - title: Night window
    at: "{{ when }}"
    latest: 1h
    lock: rollout-api
    lock_wait: 30m
    steps:
      - id: deploy
        title: Deploy {{ version }}
        tool: api__set_image
        args: { image: "example/api:{{ version }}" }
        undo: { tool: api__set_image, args: { image: "{{ steps.before.text }}" } }
      - id: up
        title: Wait until it is up
        tool: api__status
        until: "'successfully rolled out' in steps.up.text"
        message: "{{ steps.up.text }}"
        timeout: 10m
