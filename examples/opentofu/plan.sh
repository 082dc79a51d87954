#!/bin/sh
# Saves a plan and prints it. Each set of values has a file of its own, so that one thread cannot replace another's plan.
set -eu
plans=$SKEIN_DATA_DIR/plans
mkdir -p "$plans"
draft=$(mktemp "$plans/draft.XXXXXX")
trap 'rm -f "$draft"' EXIT
trap 'exit 130' INT

# Progress and timings go to standard error, which the preview in skein.yaml ignores.
tofu -chdir=infra init -input=false -no-color >&2
tofu -chdir=infra plan -input=false -no-color -lock-timeout=60s -var "replicas=$1" -out "$draft" >&2
tofu -chdir=infra show -no-color "$draft"
mv "$draft" "$plans/replicas-$1.tfplan"
