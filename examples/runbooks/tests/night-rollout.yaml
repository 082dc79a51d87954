- name: a rollout that is approved at noon runs at night
  recipe: night-rollout
  at: &noon 2030-03-04T12:00:00Z
  values: &tonight { version: 1.5.0, when: 2030-03-05 02:00 UTC }
  results:
    api__image: &before [{ text: "example/api:1.4.0" }]
    api__status: [{ text: deployment "api" successfully rolled out }]
  expect: { ending: passed, cards: 1, calls: [{ tool: api__set_image, args: { image: "example/api:1.5.0" } }] }

- name: a version that does not come up goes back, with nobody awake
  recipe: night-rollout
  at: *noon
  values: *tonight
  results: { api__image: *before, api__status: [{ text: 0 of 3 updated replicas are available }] }
  expect:
    ending: check_failed
    cards: 1
    calls: [api__set_image, { tool: api__set_image, args: { image: "example/api:1.4.0" } }]

- name: a time within the freeze is denied before anyone is asked
  recipe: night-rollout
  at: *noon
  values: { version: 1.5.0, when: 2030-03-04 15:00 UTC }
  results: { api__image: *before }
  expect: { ending: denied, cards: 0, calls: [] }
