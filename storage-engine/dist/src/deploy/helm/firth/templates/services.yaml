# Gives each pod its name, also before it is ready: founders must find each other to become so.
apiVersion: v1
kind: Service
metadata:
  name: {{ .Release.Name }}-peers
  labels: {{- include "firth.labels" . | nindent 4 }}
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {{- include "firth.labels" . | nindent 4 }}
  ports:
    - {name: client, port: 9410}
    - {name: replication, port: 9411}
    - {name: http, port: 9412}
    - {name: flight, port: 9413}
    - {name: kafka, port: 9414}
---
# For bootstrap.servers. Operators must get in when no server is ready, too.
apiVersion: v1
kind: Service
metadata:
  name: {{ .Release.Name }}
  labels: {{- include "firth.labels" . | nindent 4 }}
spec:
  publishNotReadyAddresses: true
  selector: {{- include "firth.labels" . | nindent 4 }}
  ports:
    - {name: client, port: 9410}
    - {name: http, port: 9412}
    - {name: flight, port: 9413}
    - {name: kafka, port: 9414}
