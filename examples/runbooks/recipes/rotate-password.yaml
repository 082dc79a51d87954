title: Rotate a password
description: Gives a database role a new password, which only you can see.
parameters:
  - { key: role, input_type: select, options: [reporting, billing], requirement: required, description: Whose password }
approve: together
lock: password-{{ role }}
steps:
  - { id: new, title: Make a password, tool: db__new_password, show: false }
  - id: set
    title: Set the password of {{ role }}
    tool: db__set_password
    args: { role: "{{ role }}", password: "{{ steps.new.text }}" }
    tries: 3
    show: false
  - title: New password
    notify: "The new password of {{ role }} is {{ steps.new.text }}"
    to: [requester]
    private: true
