{{- include "skein.fillValues" . -}}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "skein.configMap" . }}
  {{- include "skein.metadata" . | nindent 2 }}
immutable: true
# As text, a file would lose each "<no value>" to Helm, and the API server would refuse some characters.
binaryData:
  {{- range $path, $text := .Values.files }}
  {{ include "skein.key" $path | quote }}: {{ b64enc $text | quote }}
  {{- end }}
{{- /*
Old replicas serve until new ones are ready, which with a wrong skein.yaml is never. Helm would delete their files at once,
and one that was evicted could not come back. So the files of the old ReplicaSet with the most ready pods stay in the release.
A release is at most 1 MiB, which leaves no room for those of a second.
*/}}
{{- if include "skein.postgres" . }}
{{- $kept := "" }}
{{- $best := 0 }}
{{- range (lookup "apps/v1" "ReplicaSet" .Release.Namespace "").items }}
  {{- $labels := pick (.metadata.labels | default dict) "app.kubernetes.io/name" "app.kubernetes.io/instance" }}
  {{- if and .spec.replicas (deepEqual $labels (include "skein.selector" $ | fromYaml)) }}
    {{- $rank := add (mul (dig "status" "readyReplicas" 0 .) 1000) .spec.replicas }}
    {{- range .spec.template.spec.volumes }}
      {{- if and (eq .name "config") (ne .configMap.name (include "skein.configMap" $)) (gt $rank $best) }}
        {{- $kept = .configMap.name }}
        {{- $best = $rank }}
      {{- end }}
    {{- end }}
  {{- end }}
{{- end }}
{{- with and $kept (lookup "v1" "ConfigMap" .Release.Namespace $kept) }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ $kept }}
  {{- include "skein.metadata" $ | nindent 2 }}
immutable: true
binaryData: {{ toJson .binaryData }}
{{- end }}
{{- end }}
