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
