groups:
  sre: [slack:S0456]

extensions:
  tofu:
    type: custom
    description: The stack in infra/
    timeout: 900
    tools:
      plan:
        description: Shows what a new replica count would change, and saves that plan.
        read_only: true
        parameters: &variables
          - { key: replicas, input_type: number, pattern: "[0-9]{1,3}" }
        run: [./plan.sh, "{{ replicas }}"]
        # A plan holds the state's lock too.
        stop_grace: 1m
      apply:
        title: Apply the plan
        description: Changes the stack to a new replica count, by the plan that was approved.
        parameters: *variables
        run: [./apply.sh, "{{ replicas }}"]

previews:
  tofu__apply: { tool: tofu__plan, stderr: ignore, required: true }

commands:
  apply: tofu__apply

rules:
  - name: infrastructure takes two
    tool: tofu__apply
    approve: { by: [sre], count: 2, requester: false, expires: 4h }
