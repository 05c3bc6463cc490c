# For `firth server --config`. docs/reference/options.md has every option.
# A variable such as FIRTH_CONF_KV_MEMORY goes over the option kv.memory.

# Lakes go here. In a cluster, every server and every Spark must reach it.
# warehouse: abfss://lake@ACCOUNT.dfs.core.windows.net/firth

# rack: zone-a
kv.memory: 384mb

# To listen beyond loopback, set these or security.allow-unauthenticated. See docs/operations/security.md.
# tls:
#   certificate: /etc/firth/tls/server.crt
#   key: /etc/firth/tls/server.key
#   ca: /etc/firth/tls/ca.crt
# security:
#   authentication: certificate
#   admins: admin
