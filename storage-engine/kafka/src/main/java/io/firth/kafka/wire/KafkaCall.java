package io.firth.kafka.wire;

import io.firth.client.rpc.Cluster;
import io.firth.gateway.backend.Access;
import io.firth.gateway.backend.Backend;
import io.firth.gateway.backend.RequestScope;
import io.firth.gateway.backend.Room;
import io.firth.server.security.Caller;

/** One request. {@code memory} holds its bytes, and then those of its response. */
public record KafkaCall<T>(
        T body, short version, String clientId, KafkaClient client, Backend backend, Access access, Room.Share memory) {
    public Caller caller() {
        return access.caller();
    }

    public Cluster cluster() {
        return access.cluster();
    }

    public RequestScope scope() {
        return access.request();
    }
}
