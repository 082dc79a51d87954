version: 1.0.0
title: Release the site
description: Publish the site folder as a new numbered release and make it the current one.

parameters:
  - key: note
    input_type: string
    requirement: required
    description: What changed in this release

extensions:
  - type: stdio
    name: site
    description: Publishes a folder as numbered releases, and switches between them.
    cmd: node
    args: ["{{ recipe_dir }}/site/server.mjs"]
    optional_env_keys: [SKEIN_SITE_DIR]

previews:
  site__publish: { tool: site__changes, args: {} }

# Once it has run, the thread has the configured extensions again.
afterwards: configured

steps:
  - id: before
    tool: site__status
  - id: publish
    tool: site__publish
    args:
      note: "{{ note }}"
      # An approval can wait for hours. If another release goes live meanwhile, this one is refused.
      expected_current: "{{ steps.before.data.current }}"
  - id: after
    tool: site__status
