{{/*
The longest time, in seconds, that any of the files gives the setting `key`, and at least `default`.
They are searched as text, since a recipe may be a template that is not yet YAML.
*/}}
{{- define "skein.longest" -}}
{{- $longest := .default }}
{{- $setting := printf `\b%s["']?\s*:\s*` .key }}
{{- $time := `(?i)(?:&\S+\s+)?["']?(\d+(?:\.\d+)?) ?([dhms])` }}
{{- range $path, $text := .Values.files }}
  {{- if regexMatch `(?i)\.(ya?ml|json)$` $path }}
    {{- $text = regexReplaceAll `(?m)^\s*#.*$` $text "" }}
    {{- $found := regexFindAll (print $setting $time) $text -1 }}
    {{- if and (lt (len $found) (len (regexFindAll $setting $text -1))) (not $.Values.terminationGracePeriodSeconds) }}
      {{- fail (printf "%s has a %s that the chart cannot read. Write it as a time such as 5m, or set terminationGracePeriodSeconds." $path $.key) }}
    {{- end }}
    {{- range $found }}
      {{- $amount := regexReplaceAll (print $setting $time) . "${1}" }}
      {{- $unit := get (dict "s" 1 "m" 60 "h" 3600 "d" 86400) (trunc -1 . | lower) }}
      {{- $longest = max $longest (mulf $amount $unit | ceil) }}
    {{- end }}
  {{- end }}
{{- end }}
{{- $longest }}
{{- end }}

{{/* How long a replica goes on serving after it is told to stop, until the Ingress has heard of that. */}}
{{- define "skein.drain" -}}
{{ if include "skein.postgres" . }}5{{ else }}0{{ end }}
{{- end }}

{{/* The sum that docs/operations.md gives under Shutdown. */}}
{{- define "skein.grace" -}}
{{- $shutdown := include "skein.longest" (dict "Values" .Values "key" "shutdown_grace" "default" 25) }}
{{- $stop := include "skein.longest" (dict "Values" .Values "key" "stop_grace" "default" 120) }}
{{- $needed := add (include "skein.drain" .) $shutdown $stop 20 }}
{{- $given := int64 .Values.terminationGracePeriodSeconds }}
{{- if and $given (lt $given $needed) }}
  {{- fail (printf "terminationGracePeriodSeconds must be at least %d, or a command could be killed while it stops." $needed) }}
{{- end }}
{{- max $given $needed }}
{{- end }}
