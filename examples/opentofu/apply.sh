#!/bin/sh
# Applies the saved plan, once. OpenTofu refuses it if the state has changed since it was made.
set -eu
plan=$SKEIN_DATA_DIR/plans/replicas-$1.tfplan
[ -f "$plan" ] || { echo 'There is no saved plan for these values. Ask again.' >&2; exit 1; }
trap 'rm -f "$plan"' EXIT
# Stop reaches OpenTofu as Ctrl-C. The script waits while it saves its state and frees its lock.
trap 'exit 130' INT
tofu -chdir=infra apply -input=false -no-color -lock-timeout=60s "$plan"
