- name: a host is drained, rebooted and put back
  recipe: restart-host
  values: { host: web-01 }
  results: { hosts__state: [&old { data: { boot: a, ready: true } }, *old, &new { data: { boot: b, ready: true } }] }
  expect: { ending: finished, cards: 1, calls: [hosts__drain, hosts__reboot, hosts__uncordon] }

- name: a host that was never down fails its check
  recipe: restart-host
  values: { host: web-01 }
  results: { hosts__state: [*old] }
  expect: { ending: check_failed, cards: 1 }

- name: two hosts may fail
  recipe: restart-hosts
  values: { pool: web }
  results:
    hosts__list: &three [{ text: "web-01\nweb-02\nweb-03" }]
    hosts__state: [{ when: { host: web-03 }, <<: *old }, { when: { host: web-03 }, <<: *new }, *old]
    hosts__reboot: [{ when: { host: [web-01, web-02] }, error: Connection refused }]
  expect: { ending: finished, cards: 1 }

- name: a third failure ends the run
  recipe: restart-hosts
  values: { pool: web }
  results: { hosts__list: *three, hosts__state: [*old], hosts__reboot: [{ error: Connection refused }] }
  expect: { ending: failed, cards: 1 }

- name: a pool without hosts is no success
  recipe: restart-hosts
  values: { pool: wbe }
  results: { hosts__list: [{ text: "" }] }
  expect: { ending: check_failed, cards: 0, calls: [] }
