{{- include "skein.fillValues" . -}}
{{- $name := include "skein.name" . -}}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ $name }}
  {{- include "skein.metadata" . | nindent 2 }}
  {{- with .Values.serviceAccount.annotations }}
  annotations: {{ toJson . }}
  {{- end }}
{{- range $index, $role := .Values.serviceAccount.roles }}
{{- /* Releases of one name in two namespaces may both have a role in a third. */}}
{{- $roleName := printf "%s:%s:%d" $.Release.Namespace $name $index }}
{{- range $role.namespaces }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: { name: {{ quote $roleName }}, namespace: {{ quote . }} }
rules: {{ toJson $role.rules }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: { name: {{ quote $roleName }}, namespace: {{ quote . }} }
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ quote $roleName }} }
subjects:
  - { kind: ServiceAccount, name: {{ $name }}, namespace: {{ quote $.Release.Namespace }} }
{{- end }}
{{- end }}
