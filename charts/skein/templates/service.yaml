apiVersion: v1
kind: Service
metadata:
  name: {{ include "skein.name" . }}
  {{- include "skein.metadata" . | nindent 2 }}
spec:
  selector:
    {{- include "skein.selector" . | nindent 4 }}
  ports:
    - { name: http, port: 3000, targetPort: http }
