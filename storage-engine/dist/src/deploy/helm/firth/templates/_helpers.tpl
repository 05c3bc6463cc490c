{{- define "firth.labels" -}}
app.kubernetes.io/name: firth
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "firth.domain" -}}
{{ .Release.Name }}-peers.{{ .Release.Namespace }}.svc
{{- end }}

{{- define "firth.founders" -}}
{{- $hosts := list }}
{{- range until (min .Values.founders .Values.servers | int) }}
{{- $hosts = append $hosts (printf "%s-%d.%s:9410" $.Release.Name . (include "firth.domain" $)) }}
{{- end }}
{{- join "," $hosts }}
{{- end }}

{{/* Every name that Kubernetes gives the two Services and the pod, and the user's own, which the variable would hide. */}}
{{- define "firth.hosts" -}}
{{- $hosts := list }}
{{- $peers := printf "%s-peers" .Release.Name }}
{{- $namespace := printf ".%s" .Release.Namespace }}
{{- range $name := list .Release.Name $peers (printf "$(POD).%s" $peers) }}
{{- range list "" $namespace (printf "%s.svc" $namespace) (printf "%s.svc.%s" $namespace $.Values.clusterDomain) }}
{{- $hosts = append $hosts (print $name .) }}
{{- end }}
{{- end }}
{{- $own := get .Values.config "http.hosts" | default (dig "http" "hosts" "" .Values.config) }}
{{- append $hosts $own | compact | join "," }}
{{- end }}

{{- define "firth.config" -}}
{{- $config := deepCopy .Values.config }}
{{- if .Values.tlsSecret }}
{{- $config = merge $config (dict "tls.certificate" "/etc/firth-tls/tls.crt" "tls.key" "/etc/firth-tls/tls.key" "tls.ca" "/etc/firth-tls/ca.crt") }}
{{- end }}
{{- if .Values.passwordSecret }}
{{- $config = merge $config (dict "security.passwords" "/etc/firth-passwords/passwords") }}
{{- end }}
{{- toYaml $config }}
{{- end }}
