version: 1.0.0
title: Roll the site back
description: Make an earlier release of the site the current one.

parameters:
  - key: to
    input_type: number
    requirement: required
    description: The number of the release to go back to

extensions:
  - type: stdio
    name: site
    description: Publishes a folder as numbered releases, and switches between them.
    cmd: node
    args: ["{{ recipe_dir }}/site/server.mjs"]
    optional_env_keys: [SKEIN_SITE_DIR]

# Once it has run, the thread has the configured extensions again.
afterwards: configured

steps:
  - id: releases
    tool: site__list_releases
  - id: rollback
    tool: site__rollback
    args:
      to: "{{ to }}"
  - id: after
    tool: site__status
