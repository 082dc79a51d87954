{{- if gt (int .Values.replicas) 1 -}}
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ include "skein.name" . }}
  {{- include "skein.metadata" . | nindent 2 }}
spec:
  maxUnavailable: 1
  # No replica is ready while a chat platform is away, and that must not hold up a node's drain.
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "skein.selector" . | nindent 6 }}
{{- end }}
