title: Restart a pool of hosts
description: Restarts the hosts five at a time. Two may fail, and a third ends the run.
parameters:
  - { key: pool, input_type: string, requirement: required, pattern: "[a-z0-9][a-z0-9.-]*", description: Such as web }
approve: together
lock: restart-{{ pool }}
steps:
  - id: hosts
    title: List the hosts
    tool: hosts__list
    args: { pool: "{{ pool }}" }
    assert: steps.hosts.text
    message: The pool {{ pool }} has no hosts in service.
    show: false
  - id: restart
    title: Restart the hosts
    recipe: restart-host
    values: { host: "{{ item }}" }
    for_each: steps.hosts.text | lines
    at_once: 5
    max_failures: 2
