# Built from deploy/Dockerfile. There is no public image.
image:
  repository: firth
  # By default the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent

# Before lowering it, tag the last servers PERMANENT_OFFLINE and rebalance.
servers: 3
# The first so many pods found the cluster, and the others join. Never change it.
founders: 3

# REST and the console answer under the Services' names, up to this domain. Put other names, such as an Ingress's, into http.hosts in config.
clusterDomain: cluster.local

storage:
  size: 100Gi
  className: ""

# A Secret with tls.crt, tls.key and ca.crt. The certificate needs a common name, and must name *.RELEASE-peers.NAMESPACE.svc and the Service.
tlsSecret: ""
# A Secret whose key "passwords" has the lines of `firth password`.
passwordSecret: ""

# Server options, as in docs/reference/options.md. Set warehouse, and either security.authentication or security.allow-unauthenticated.
config: {}
# More environment variables, such as FIRTH_JAVA_OPTS, or FIRTH_CONF_* from a Secret.
env: []

# For the server alone. Each connector adds a JVM.
resources:
  requests:
    cpu: "2"
    memory: 3Gi
  limits:
    memory: 3Gi
