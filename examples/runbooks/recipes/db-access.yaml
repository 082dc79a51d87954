title: Database access for two hours
description: Gives you a role that can read the database, and drops it after two hours. Stop ends it sooner.
approve: together
steps:
  - { id: password, title: Make a password, tool: db__new_password, show: false }
  - id: grant
    title: Create the role
    tool: db__grant
    args:
      # With the time in its name, no run can drop the role of an earlier one.
      role: &role tmp_{{ now | date("%s") }}_{{ requester.email }}
      hours: 2
      password: "{{ steps.password.text }}"
    show: false
  - title: Database login
    notify: |-
      User: tmp_{{ now | date("%s") }}_{{ requester.email }}
      Password: {{ steps.password.text }}
    to: [requester]
    private: true
  - { id: open, title: Leave it open for two hours, wait: 2h }
finally:
  - { id: revoke, title: Drop the role, tool: db__revoke, args: { role: *role }, tries: 10, every: 3m, show: false }
