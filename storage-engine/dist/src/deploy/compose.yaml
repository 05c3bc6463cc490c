# Three servers on one machine, for trying things out. In the unpacked tarball:
#   docker build -t firth:0.1.0 -f deploy/Dockerfile .
#   LAKE=/tmp/firth-lake docker compose -f deploy/compose.yaml up
# Clients on the machine use 127.0.0.1:9510, and Kafka clients 127.0.0.1:9514.
# LAKE is a folder that user 10001 can write to.
# It has the same path inside and outside, since Spark reads lake files itself.
x-server: &server
  image: firth:0.1.0
  restart: unless-stopped
  stop_grace_period: 1m

x-environment: &environment
  FIRTH_CONF_WAREHOUSE: ${LAKE:?Set LAKE to an absolute path}
  FIRTH_CONF_SECURITY_ALLOW_UNAUTHENTICATED: "true"
  FIRTH_CONF_LISTENERS_HOST_LISTEN: 0.0.0.0:9510

services:
  firth-1:
    <<: *server
    command: server --data /var/lib/firth --listen 0.0.0.0:9410 --advertise firth-1:9410 --peers firth-1,firth-2,firth-3
    environment:
      <<: *environment
      FIRTH_CONF_LISTENERS_HOST_ADVERTISE: 127.0.0.1:9510
    ports: ["127.0.0.1:9510:9510", "127.0.0.1:9512:9412", "127.0.0.1:9513:9413", "127.0.0.1:9514:9514"]
    volumes: ["firth-1:/var/lib/firth", "${LAKE}:${LAKE}"]
  firth-2:
    <<: *server
    command: server --data /var/lib/firth --listen 0.0.0.0:9410 --advertise firth-2:9410 --peers firth-1,firth-2,firth-3
    environment:
      <<: *environment
      FIRTH_CONF_LISTENERS_HOST_ADVERTISE: 127.0.0.1:9520
    ports: ["127.0.0.1:9520:9510", "127.0.0.1:9522:9412", "127.0.0.1:9523:9413", "127.0.0.1:9524:9514"]
    volumes: ["firth-2:/var/lib/firth", "${LAKE}:${LAKE}"]
  firth-3:
    <<: *server
    command: server --data /var/lib/firth --listen 0.0.0.0:9410 --advertise firth-3:9410 --peers firth-1,firth-2,firth-3
    environment:
      <<: *environment
      FIRTH_CONF_LISTENERS_HOST_ADVERTISE: 127.0.0.1:9530
    ports: ["127.0.0.1:9530:9510", "127.0.0.1:9532:9412", "127.0.0.1:9533:9413", "127.0.0.1:9534:9514"]
    volumes: ["firth-3:/var/lib/firth", "${LAKE}:${LAKE}"]

volumes:
  firth-1:
  firth-2:
  firth-3:
