- name: a healthy version reaches all three regions on one card
  recipe: rollout
  values: { version: 1.5.0 }
  results:
    k8s__image: &before [{ text: "example/api:1.4.0" }]
    k8s__rollout_status: [&up { text: deployment "api" successfully rolled out }]
  expect: { ending: passed, cards: 1, calls: [k8s__set_image, k8s__set_image, k8s__set_image] }

- name: a sick region takes back the one before it too
  recipe: rollout
  values: { version: 1.5.0 }
  results:
    k8s__image: *before
    k8s__rollout_status: [*up, { text: 0 of 3 updated replicas are available }]
  expect:
    ending: check_failed
    cards: 1
    calls:
      - { tool: k8s__set_image, args: { namespace: eu } }
      - { tool: k8s__set_image, args: { namespace: us } }
      - { tool: k8s__set_image, args: { namespace: us, image: "example/api:1.4.0" } }
      - { tool: k8s__set_image, args: { namespace: eu, image: "example/api:1.4.0" } }

- name: a denied plan changes nothing
  recipe: rollout
  values: { version: 1.5.0 }
  results: { k8s__image: *before }
  votes: [{ answer: deny }]
  expect: { ending: denied, calls: [] }
