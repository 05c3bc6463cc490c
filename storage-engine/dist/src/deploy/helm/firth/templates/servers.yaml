apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: {{ .Release.Name }}
  labels: {{- include "firth.labels" . | nindent 4 }}
spec:
  serviceName: {{ .Release.Name }}-peers
  replicas: {{ .Values.servers }}
  # No founder is ready before all have started.
  podManagementPolicy: Parallel
  selector:
    matchLabels: {{- include "firth.labels" . | nindent 6 }}
  template:
    metadata:
      labels: {{- include "firth.labels" . | nindent 8 }}
      annotations:
        checksum/config: {{ include "firth.config" . | sha256sum | quote }}
    spec:
      enableServiceLinks: false
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: 120
      securityContext:
        runAsNonRoot: true
        fsGroup: 10001
        fsGroupChangePolicy: OnRootMismatch
      affinity:
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              podAffinityTerm:
                topologyKey: kubernetes.io/hostname
                labelSelector:
                  matchLabels: {{- include "firth.labels" . | nindent 20 }}
      containers:
        - name: firth
          image: {{ printf "%s:%s" .Values.image.repository (.Values.image.tag | default .Chart.AppVersion | toString) | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          command: [bash, -c]
          args:
            - |
              if (( ${POD##*-} < {{ .Values.founders | int }} )); then role=--peers; else role=--join; fi
              exec firth server --data /var/lib/firth --config /etc/firth/server.yaml --listen 0.0.0.0:9410 \
                --advertise "$POD.{{ include "firth.domain" . }}:9410" "$role" {{ include "firth.founders" . }}
          env:
            - name: POD
              valueFrom:
                fieldRef:
                  fieldPath: metadata.name
            - name: FIRTH_CONF_HTTP_HOSTS
              value: {{ include "firth.hosts" . | quote }}
            {{- with .Values.env }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          ports:
            - {name: client, containerPort: 9410}
            - {name: replication, containerPort: 9411}
            - {name: http, containerPort: 9412}
            - {name: flight, containerPort: 9413}
            - {name: kafka, containerPort: 9414}
          # There is no liveness probe: /health also fails for what other servers lack, which a restart does not mend.
          readinessProbe:
            httpGet:
              path: /health
              port: http
              scheme: {{ ternary "HTTPS" "HTTP" (not (empty .Values.tlsSecret)) }}
            periodSeconds: 5
            timeoutSeconds: 5
          securityContext:
            allowPrivilegeEscalation: false
            capabilities:
              drop: [ALL]
          resources: {{- toYaml .Values.resources | nindent 12 }}
          volumeMounts:
            - {name: data, mountPath: /var/lib/firth}
            - {name: config, mountPath: /etc/firth}
            {{- if .Values.tlsSecret }}
            - {name: tls, mountPath: /etc/firth-tls}
            {{- end }}
            {{- if .Values.passwordSecret }}
            - {name: passwords, mountPath: /etc/firth-passwords}
            {{- end }}
      volumes:
        - name: config
          configMap:
            name: {{ .Release.Name }}
        {{- with .Values.tlsSecret }}
        - name: tls
          secret:
            secretName: {{ . | quote }}
        {{- end }}
        {{- with .Values.passwordSecret }}
        - name: passwords
          secret:
            secretName: {{ . | quote }}
        {{- end }}
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        {{- with .Values.storage.className }}
        storageClassName: {{ . | quote }}
        {{- end }}
        resources:
          requests:
            storage: {{ .Values.storage.size | quote }}
