- name: the password is set on one card
  recipe: rotate-password
  values: { role: reporting }
  results: { db__new_password: &password [{ text: made-up-password }] }
  expect: { ending: finished, cards: 1, calls: [{ tool: db__set_password, args: { role: reporting } }] }

- name: a database that stays away fails the run after three tries
  recipe: rotate-password
  values: { role: reporting }
  results: { db__new_password: *password, db__set_password: [{ error: Connection refused }] }
  expect: { ending: failed, cards: 1, calls: [db__set_password, db__set_password, db__set_password] }

- name: a Stop while the password is being set needs attention, since it may be in force
  recipe: rotate-password
  values: { role: reporting }
  results: { db__new_password: *password, db__set_password: [{ stop: true }] }
  expect: { ending: needs_attention, cards: 1, calls: [db__set_password] }

- name: no password is set outside the runbook
  call: { tool: db__set_password, args: { role: reporting, password: chosen } }
  expect: { decision: deny, rule: passwords stay secret }
