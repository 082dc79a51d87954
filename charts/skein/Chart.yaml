apiVersion: v2
name: skein
description: Skein, as one pod on a volume or as replicas on Postgres
type: application
version: 0.2.0
# For the sleep before a replica stops.
kubeVersion: ">=1.30.0-0"
