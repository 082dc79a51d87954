{{- include "skein.fillValues" . -}}
{{- $name := include "skein.name" . }}
{{- $postgres := include "skein.postgres" . }}
{{- if and (not $postgres) (gt (int .Values.replicas) 1) }}
  {{- fail "SQLite serves one pod. Set postgres.secret to run replicas." }}
{{- end }}
{{- $env := dict "HOST" "0.0.0.0" "PORT" "3000" "SKEIN_CONFIG" "/config/skein.yaml" "SKEIN_DATA_DIR" "/data" }}
{{- $secretFiles := deepCopy .Values.secretFiles }}
{{- if .Values.postgres.secret }}
  {{- $_ := set $secretFiles "DATABASE_URL" .Values.postgres }}
{{- end }}
{{- $env = merge $env .Values.env }}
{{- /* Skein prefers NAME to NAME_FILE, so an old value in `secret` is emptied, or it would hide the file. */}}
{{- range $variable, $_ := $secretFiles }}
  {{- $_ := set $env (print $variable "_FILE") (print "/var/run/secrets/skein/" $variable) }}
  {{- $_ := set $env $variable "" }}
{{- end }}
{{- if $postgres }}
  {{- $_ := set $env "DATABASE_URL" "" }}
{{- end }}
{{- with .Values.ingress.host }}
  {{- $env = merge $env (dict "SKEIN_PUBLIC_URL" (print "https://" .)) }}
{{- end -}}
apiVersion: apps/v1
# A StatefulSet starts a pod only once the last is gone. Even with Recreate, a Deployment overlaps them after an eviction.
kind: {{ if $postgres }}Deployment{{ else }}StatefulSet{{ end }}
metadata:
  name: {{ $name }}
  {{- include "skein.metadata" . | nindent 2 }}
spec:
  replicas: {{ int .Values.replicas }}
  {{- if $postgres }}
  strategy:
    rollingUpdate: { maxUnavailable: 0, maxSurge: 1 }
  {{- else }}
  serviceName: {{ $name }}
  # Under the default, a pod that a wrong skein.yaml keeps from starting is not replaced when the file is mended.
  podManagementPolicy: Parallel
  {{- end }}
  selector:
    matchLabels:
      {{- include "skein.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- merge (include "skein.selector" . | fromYaml) .Values.podLabels | toYaml | nindent 8 }}
      {{- with .Values.podAnnotations }}
      annotations: {{ toJson . }}
      {{- end }}
    spec:
      serviceAccountName: {{ $name }}
      terminationGracePeriodSeconds: {{ include "skein.grace" . }}
      # A Service named skein would set SKEIN_PORT and its like.
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 1000
        runAsGroup: 1000
        fsGroup: 1000
        # Otherwise each start opens private files to the group, and ssh refuses such a key.
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: { type: RuntimeDefault }
      {{- range $key, $value := pick .Values "imagePullSecrets" "nodeSelector" "tolerations" "affinity" }}
      {{- with $value }}
      {{ $key }}: {{ toJson . }}
      {{- end }}
      {{- end }}
      containers:
        - name: skein
          image: {{ quote .Values.image }}
          args: {{ prepend .Values.flags "start" | toJson }}
          workingDir: /config
          {{- with .Values.secret }}
          envFrom:
            - secretRef: { name: {{ quote . }} }
          {{- end }}
          env:
            {{- range $key, $value := $env }}
            - { name: {{ quote $key }}, value: {{ quote $value }} }
            {{- end }}
          ports:
            - { name: http, containerPort: 3000 }
          # Skein listens only once it has migrated the database.
          startupProbe:
            httpGet: { path: /healthz, port: http }
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 300
          livenessProbe:
            httpGet: { path: /healthz, port: http }
            timeoutSeconds: 5
            failureThreshold: 6
          # /readyz gives the database 3 s.
          readinessProbe:
            httpGet: { path: /readyz, port: http }
            periodSeconds: 5
            timeoutSeconds: 5
          {{- with include "skein.drain" . | int }}
          lifecycle:
            preStop:
              sleep: { seconds: {{ . }} }
          {{- end }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          resources: {{ toJson .Values.resources }}
          volumeMounts:
            - { name: config, mountPath: /config, readOnly: true }
            - { name: data, mountPath: /data }
            - { name: home, mountPath: /home/node }
            - { name: tmp, mountPath: /tmp }
            {{- if $secretFiles }}
            - { name: secret-files, mountPath: /var/run/secrets/skein, readOnly: true }
            {{- end }}
            {{- range .Values.extraVolumeMounts }}
            - {{ toJson . }}
            {{- end }}
      volumes:
        - name: config
          configMap:
            name: {{ include "skein.configMap" . }}
            items:
              {{- range $path, $text := .Values.files }}
              - key: {{ include "skein.key" $path | quote }}
                path: {{ quote $path }}
                mode: {{ if hasPrefix "#!" $text }}0555{{ else }}0444{{ end }}
              {{- end }}
        - name: data
          {{- if and $postgres (not .Values.volume.existingClaim) }}
          emptyDir: {}
          {{- else }}
          persistentVolumeClaim: { claimName: {{ .Values.volume.existingClaim | default $name | quote }} }
          {{- end }}
        - { name: home, emptyDir: {} }
        - { name: tmp, emptyDir: {} }
        {{- with $secretFiles }}
        - name: secret-files
          projected:
            defaultMode: 0440
            sources:
              {{- range $variable, $source := . }}
              - secret:
                  name: {{ quote $source.secret }}
                  items: [{ key: {{ $source.key | default $variable | quote }}, path: {{ quote $variable }} }]
              {{- end }}
        {{- end }}
        {{- range .Values.extraVolumes }}
        - {{ toJson . }}
        {{- end }}
