recipes: [recipes]

groups:
  sre: [slack:S0456]

extensions:
  db:
    type: custom
    description: Shop database
    # The entry of ~/.pg_service.conf to use. The timeouts turn a hang into an error, which can be tried again.
    envs: { PGSERVICE: shop, PGCONNECT_TIMEOUT: "10", PGOPTIONS: -c statement_timeout=30s }
    optional_env_keys: [PGSERVICEFILE, PGPASSFILE]
    tools:
      new_password:
        description: Makes up a password.
        read_only: true
        secret: true
        run: [openssl, rand, -hex, "24"]
      grant:
        title: Create a role that can read
        description: Creates a member of readers, whose password expires.
        parameters:
          # The prefix keeps every lasting role out of reach.
          - &temporary { key: role, pattern: 'tmp_[0-9]+_\S+' }
          - { key: hours, input_type: number, pattern: "[1-8]" }
          - &password { key: password, pattern: ".+" }
        run: [psql, -X, --quiet, "--set=role={{ role }}", "--set=hours={{ hours }}", --file=db/grant.sql]
        # psql's \password asks twice, and sends the server only a hash.
        stdin: &twice "{{ password }}\n{{ password }}\n"
      revoke:
        title: Drop the role
        description: Ends a temporary role's sessions, and drops it with all that it owns.
        parameters: [*temporary]
        run: [sh, db/revoke.sh, "{{ role }}"]
      set_password:
        title: Set a password
        description: Gives a role a new password.
        parameters: [{ key: role, input_type: select, options: [reporting, billing] }, *password]
        run: [psql, -X, --quiet, "--set=role={{ role }}", --file=db/set-password.sql]
        stdin: *twice

  hosts:
    type: custom
    description: Cluster nodes
    optional_env_keys: [KUBECONFIG, SSH_AUTH_SOCK]
    tools:
      list:
        description: Lists the hosts of a pool, except those that someone has cordoned.
        read_only: true
        parameters: [{ key: pool, pattern: &name "[a-z0-9][a-z0-9.-]*" }]
        run:
          - kubectl
          - get
          - nodes
          - --selector=pool={{ pool }}
          - --field-selector=spec.unschedulable=false
          - --output=jsonpath={range .items[*]}{.metadata.name}{"\n"}{end}
      state:
        description: Shows a host's boot id, and whether it is ready.
        read_only: true
        parameters: &host [{ key: host, pattern: *name }]
        run:
          - kubectl
          - get
          - node/{{ host }}
          - >-
            --output=go-template={ "boot": "{{.status.nodeInfo.bootID}}", "ready":
            {{range .status.conditions}}{{if eq .type "Ready"}}{{eq .status "True"}}{{end}}{{end}} }
      drain:
        title: Move a host's pods away
        description: Cordons a host, and evicts its pods.
        parameters: *host
        run: [kubectl, drain, "{{ host }}", --ignore-daemonsets, --timeout=4m]
      reboot:
        title: Reboot a host
        description: Reboots a host in five seconds, so that ssh can end first.
        parameters: *host
        run:
          [ssh, -oBatchMode=yes, -oConnectTimeout=10, "{{ host }}", sudo -n systemd-run --on-active=5 systemctl reboot]
      uncordon:
        title: Let a host take pods
        description: Uncordons a host.
        parameters: *host
        run: [kubectl, uncordon, "{{ host }}"]

  api:
    type: custom
    description: Shop API
    optional_env_keys: [KUBECONFIG]
    timeout: 60
    tools:
      image:
        description: Shows the API's image.
        read_only: true
        run:
          - kubectl
          - get
          - --namespace=shop
          - deployment/api
          - --output=jsonpath={.spec.template.spec.containers[?(@.name=="api")].image}
      status:
        description: Says whether the API's rollout is complete.
        read_only: true
        run: [kubectl, rollout, status, --namespace=shop, deployment/api, --watch=false]
      image_diff:
        description: Shows the image that the API has, beside the one that it would have.
        read_only: true
        parameters: &image [{ key: image, pattern: "[a-z0-9][A-Za-z0-9./:@_-]*" }]
        run:
          - kubectl
          - get
          - --namespace=shop
          - deployment/api
          - '--output=jsonpath=-image: {.spec.template.spec.containers[?(@.name=="api")].image}{"\n"}+image: {{ image }}'
      set_image:
        title: Set the API's image
        description: Gives the API a new image.
        parameters: *image
        run: [kubectl, set, image, --namespace=shop, deployment/api, "api={{ image }}"]

previews:
  api__set_image: { tool: api__image_diff }

freezes:
  daytime: { from: "06:00", to: "22:00", timezone: UTC }

default_approve: { by: [sre], requester: false, expires: 1h }
rules:
  - name: access always ends
    tool: [db__grant, db__revoke]
    deny: Run db-access for this.
    except_in: [db-access]
  - name: passwords stay secret
    tool: db__set_password
    deny: Run rotate-password for this.
    except_in: [rotate-password]
  - name: no rollouts by day
    tool: api__set_image
    during: daytime
    deny: The API changes only at night.
