{{- include "skein.fillValues" . -}}
{{- if not (or (include "skein.postgres" .) .Values.volume.existingClaim) -}}
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: {{ include "skein.name" . }}
  {{- include "skein.metadata" . | nindent 2 }}
  annotations:
    # It holds the audit.
    helm.sh/resource-policy: keep
spec:
  accessModes: [ReadWriteOnce]
  {{- with .Values.volume.storageClass }}
  storageClassName: {{ quote . }}
  {{- end }}
  resources:
    requests: { storage: {{ quote .Values.volume.size }} }
{{- end }}
