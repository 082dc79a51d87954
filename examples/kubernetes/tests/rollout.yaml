- name: a healthy version reaches all three regions on one card
  recipe: rollout
  values: { version: 1.5.0 }
  results:
    k8s__get:
      - &up
        data:
          metadata: { generation: 2 }
          spec: { replicas: 3 }
          status: { observedGeneration: 2, replicas: 3, updatedReplicas: 3, availableReplicas: 3 }
  expect: { ending: passed, cards: 1, calls: [k8s__set_image, k8s__set_image, k8s__set_image] }

- name: a sick region takes back the one before it too
  recipe: rollout
  values: { version: 1.5.0 }
  results:
    k8s__get: [*up, { error: no pods }]
  expect:
    ending: check_failed
    cards: 1
    calls:
      - { tool: k8s__set_image, args: { namespace: eu } }
      - { tool: k8s__set_image, args: { namespace: us } }
      - { tool: k8s__rollout_undo, args: { namespace: us } }
      - { tool: k8s__rollout_undo, args: { namespace: eu } }

- name: a denied plan changes nothing
  recipe: rollout
  values: { version: 1.5.0 }
  votes: [{ answer: deny }]
  expect: { ending: denied, calls: [] }
