# The guide is docs/kubernetes.md.

# Required. No image is published, so build one and push it where your cluster can pull it.
image: ""
imagePullSecrets: []

# Required. The text of each file under /config, by its path: skein.yaml, recipes, included files and scripts.
# One that starts with #! is executable. files.mjs prints this value for the files of a folder.
files: {}

# The Secret whose keys become Skein's variables, such as SLACK_BOT_TOKEN. With "", there is none.
secret: skein
# Variables that Skein reads from a mounted Secret, so that they can change with no restart. Each has a `secret`,
# and a `key` if that is not its own name, as in SLACK_BOT_TOKEN: { secret: slack, key: bot-token }.
secretFiles: {}
# Variables that are not secret, such as LOG_LEVEL: debug.
env: {}
# Flags for `skein start`, such as --restored.
flags: []

# On SQLite this is 1, or 0 to stop Skein.
replicas: 1

# Name the Secret and the key that hold a postgres:// URL to use Postgres in place of SQLite.
postgres:
  secret: ""
  key: DATABASE_URL

# What is mounted at /data. On SQLite the chart makes a claim, which outlives the release.
# On Postgres each pod has an empty folder, unless existingClaim names one that all of them can mount.
volume:
  existingClaim: ""
  size: 10Gi
  storageClass: ""

serviceAccount:
  annotations: {}
  # What the tools may do in the cluster. Each entry has `namespaces`, and the `rules` of a Role that is made in each.
  roles: []

# With a host, an Ingress passes the public paths, and SKEIN_PUBLIC_URL is https://HOST.
ingress:
  host: ""
  className: ""
  tlsSecret: ""
  annotations: {}

# With 0, it is worked out from the shutdown_grace and the longest stop_grace in `files`.
terminationGracePeriodSeconds: 0

# MCP servers and scripts run in the same container, so allow for them in any limit.
resources:
  requests: { cpu: 100m, memory: 256Mi }

# As in a pod's spec.
podAnnotations: {}
podLabels: {}
extraVolumes: []
extraVolumeMounts: []
nodeSelector: {}
tolerations: []
affinity: {}
