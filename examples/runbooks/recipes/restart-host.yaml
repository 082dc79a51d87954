title: Restart a host
description: Moves a host's pods away, reboots it, and puts it back in service when it is ready.
parameters:
  - { key: host, input_type: string, requirement: required, pattern: "[a-z0-9][a-z0-9.-]*", description: Its name }
approve: together
lock: host-{{ host }}
steps:
  - { id: before, title: Note the boot id, tool: hosts__state, args: &host { host: "{{ host }}" }, show: false }
  - id: drain
    title: Drain
    tool: hosts__drain
    args: *host
    # A drain that fails has cordoned the host all the same.
    undo: { tool: hosts__uncordon, args: *host, on_error: true }
  - { id: reboot, title: Reboot, tool: hosts__reboot, args: *host }
  - id: up
    title: Come back
    tool: hosts__state
    args: *host
    # A host still counts as ready for a while after it has gone down.
    until: steps.up.data.ready and steps.up.data.boot != steps.before.data.boot
    message: "{{ 'It has not rebooted.' if steps.up.data.ready else 'It is not ready.' }}"
    timeout: 10m
    show: false
  - { id: uncordon, title: Uncordon, tool: hosts__uncordon, args: *host }
