{{/*
Helm drops a key that is left empty, as `env:` is once its lines are commented out, and its default with it.
A template that reads inside a value includes this first.
*/}}
{{- define "skein.fillValues" -}}
{{- $empty := dict "flags" list "volume" (dict "size" "10Gi") }}
{{- range $key := list "env" "flags" "ingress" "podLabels" "postgres" "resources" "secretFiles" "serviceAccount" "volume" }}
  {{- if not (hasKey $.Values $key) }}
    {{- $_ := set $.Values $key (dig $key dict $empty) }}
  {{- end }}
{{- end }}
{{- end }}

{{/* Not empty if the database is Postgres. Its URL may also be in a file that the chart does not mount, such as Vault Agent's. */}}
{{- define "skein.postgres" -}}
{{ if or .Values.postgres.secret .Values.env.DATABASE_URL_FILE }}true{{ end }}
{{- end }}
