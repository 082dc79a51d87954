- name: a healthy version reaches all three regions on one card
  recipe: rollout
  values: { version: 1.5.0 }
  results:
    k8s__get:
      - &up
        data:
          metadata: { generation: 2 }
          spec: { replicas: 3, template: { spec: { containers: [{ image: "example/api:1.4.0" }] } } }
          status: { observedGeneration: 2, replicas: 3, updatedReplicas: 3, availableReplicas: 3 }
  expect: { ending: passed, cards: 1, calls: [k8s__set_image, k8s__set_image, k8s__set_image] }

- name: a sick region takes back the one before it too
  recipe: rollout
  values: { version: 1.5.0 }
  results:
    k8s__get: [*up, *up, *up, *up, { error: no pods }]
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
  results: { k8s__get: [*up] }
  votes: [{ answer: deny }]
  expect: { ending: denied, calls: [] }
