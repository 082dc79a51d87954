{{/*
A StatefulSet's name must leave room for the revision's hash in a label, and a Service's must start with a letter and have no dot.
Helm allows more in a release's name. Where that has to be changed, a hash keeps two releases apart.
*/}}
{{- define "skein.name" -}}
{{- $release := .Release.Name }}
{{- if regexMatch "^[a-z][a-z0-9-]{0,51}$" $release }}
  {{- ternary $release (printf "%s-skein" $release) (contains "skein" $release) | trunc 52 | trimSuffix "-" }}
{{- else }}
  {{- printf "skein-%s-%s" (replace "." "-" $release | trunc 37) (sha256sum $release | trunc 8) }}
{{- end }}
{{- end }}

{{- define "skein.selector" -}}
app.kubernetes.io/name: skein
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "skein.metadata" -}}
namespace: {{ .Release.Namespace | quote }}
labels:
  {{- include "skein.selector" . | nindent 2 }}
{{- end }}

{{/* Other files make another ConfigMap. That rolls the pods, and an old pod keeps its own scripts beside its own rules. */}}
{{- define "skein.configMap" -}}
{{ include "skein.name" . }}-{{ toJson .Values.files | sha256sum | trunc 10 }}
{{- end }}

{{/* A ConfigMap's key for a path. It cannot hold a slash, and the hash keeps a/b apart from a_b. */}}
{{- define "skein.key" -}}
{{ sha256sum . | trunc 8 }}-{{ regexReplaceAll "[^\\w.-]" . "_" | trunc -200 }}
{{- end }}
