- name: reading needs nobody
  call: { tool: k8s__get, args: { namespace: eu, kind: pods } }
  expect: { decision: allow }

- name: scaling takes one of sre
  call: { tool: k8s__scale, args: { namespace: eu, deployment: api, replicas: 3 } }
  expect: { decision: ask, count: 1, by: sre }

- name: scaling to zero takes two
  call: { tool: k8s__scale, args: { namespace: eu, deployment: api, replicas: 0 } }
  expect: { decision: ask, count: 2 }
