{{- include "skein.fillValues" . -}}
{{- $ingress := .Values.ingress }}
{{- if $ingress.host -}}
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: {{ include "skein.name" . }}
  {{- include "skein.metadata" . | nindent 2 }}
  {{- with $ingress.annotations }}
  annotations: {{ toJson . }}
  {{- end }}
spec:
  {{- with $ingress.className }}
  ingressClassName: {{ quote . }}
  {{- end }}
  {{- with $ingress.tlsSecret }}
  tls:
    - { hosts: [{{ quote $ingress.host }}], secretName: {{ quote . }} }
  {{- end }}
  rules:
    - host: {{ quote $ingress.host }}
      http:
        # /metrics, /healthz and /readyz have no authentication, so they are left out.
        paths:
          {{- range $path, $type := dict "/slack/events" "Exact" "/hooks/" "Prefix" "/api/" "Prefix" "/mcp" "Prefix" "/oauth/start" "Exact" "/oauth/callback" "Exact" }}
          - path: {{ $path }}
            pathType: {{ $type }}
            backend:
              service: { name: {{ include "skein.name" $ }}, port: { name: http } }
          {{- end }}
{{- end }}
