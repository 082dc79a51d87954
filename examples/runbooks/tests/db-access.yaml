- name: the role is made and dropped on one card
  recipe: db-access
  email: dev@example.com
  results: { db__new_password: &password [{ text: made-up-password }] }
  expect: { ending: finished, cards: 1, calls: [db__grant, db__revoke] }

- name: Stop ends the access early
  recipe: db-access
  email: dev@example.com
  results: { db__new_password: *password }
  stop: open
  expect: { ending: stopped, cards: 1, calls: [db__grant, db__revoke] }

- name: a database that is away at the expiry is tried again
  recipe: db-access
  email: dev@example.com
  results: { db__new_password: *password, db__revoke: [{ error: Connection refused }, { text: "" }] }
  expect: { ending: finished, cards: 1, calls: [db__grant, db__revoke, db__revoke] }

- name: a database that stays away needs attention
  recipe: db-access
  email: dev@example.com
  results: { db__new_password: *password, db__revoke: [{ error: Connection refused }] }
  expect: { ending: needs_attention, cards: 1 }

- name: a denied request changes nothing
  recipe: db-access
  email: dev@example.com
  results: { db__new_password: *password }
  votes: [{ answer: deny }]
  expect: { ending: denied, calls: [] }

- name: no role is made outside the runbook
  call: { tool: db__grant, args: { role: tmp_1_dev, hours: 8, password: chosen } }
  expect: { decision: deny, rule: access always ends }
