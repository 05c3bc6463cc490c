package io.firth.kafka.coordinator;

import com.google.common.base.Ascii;
import io.firth.client.kafka.StoredGroup;
import io.firth.kafka.wire.KafkaCall;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.apache.kafka.common.message.JoinGroupRequestData;
import org.apache.kafka.common.message.JoinGroupResponseData;
import org.apache.kafka.common.message.SyncGroupResponseData;
import org.apache.kafka.common.protocol.Errors;
import org.jspecify.annotations.Nullable;

/** A member of a consumer group. Its group's lock guards it. */
final class Member {
    private static final int OWN_BYTES = 512;

    String id;
    final @Nullable String instance;
    String client = "";
    String host = "";
    int sessionMillis;
    int rebalanceMillis;

    /** By name, the preferred first. */
    Map<String, byte[]> protocols = Map.of();

    byte[] assignment = new byte[0];

    /** On the scale of {@link System#nanoTime}. */
    long heardAt = System.nanoTime();

    @Nullable
    CompletableFuture<JoinGroupResponseData> joining;

    @Nullable
    CompletableFuture<SyncGroupResponseData> syncing;

    Member(String id, @Nullable String instance) {
        this.id = id;
        this.instance = instance;
    }

    static Member of(StoredGroup.Member stored, String protocol) {
        Member member = new Member(stored.id(), stored.instance());
        member.client = stored.client();
        member.host = stored.host();
        member.sessionMillis = stored.sessionMillis();
        member.rebalanceMillis = stored.rebalanceMillis();
        member.protocols = Map.of(protocol, stored.metadata());
        member.assignment = stored.assignment();
        return member;
    }

    StoredGroup.Member stored(String protocol) {
        return new StoredGroup.Member(
                id, instance, client, host, sessionMillis, rebalanceMillis, metadata(protocol), assignment);
    }

    byte[] metadata(String protocol) {
        return protocols.getOrDefault(protocol, new byte[0]);
    }

    /** Returns whether it asks for something else than before. */
    boolean update(KafkaCall<JoinGroupRequestData> call) {
        JoinGroupRequestData request = call.body();
        Map<String, byte[]> given = new LinkedHashMap<>();
        request.protocols().forEach(protocol -> given.putIfAbsent(protocol.name(), protocol.metadata()));
        boolean same = List.copyOf(given.keySet()).equals(List.copyOf(protocols.keySet()))
                && given.entrySet().stream()
                        .allMatch(protocol -> Arrays.equals(protocol.getValue(), protocols.get(protocol.getKey())));
        protocols = given;
        client = Ascii.truncate(call.clientId(), Groups.MAX_ID_CHARS, "");
        host = "/" + call.client().host();
        sessionMillis = request.sessionTimeoutMs();
        rebalanceMillis = call.version() == 0 ? sessionMillis : request.rebalanceTimeoutMs();
        heardAt = System.nanoTime();
        return !same;
    }

    static long bytesOf(JoinGroupRequestData request) {
        return OWN_BYTES
                + request.protocols().stream()
                        .mapToLong(
                                protocol -> (long) OWN_BYTES + protocol.name().length() + protocol.metadata().length)
                        .sum();
    }

    long bytes() {
        return (long) OWN_BYTES
                + assignment.length
                + protocols.values().stream()
                        .mapToLong(metadata -> metadata.length)
                        .sum();
    }

    /** One that waits for an answer sends no heartbeats. */
    boolean hasExpired(long now) {
        return joining == null && syncing == null && now - heardAt > TimeUnit.MILLISECONDS.toNanos(sessionMillis);
    }

    void answerJoin(JoinGroupResponseData response) {
        if (joining != null) {
            joining.complete(response);
            joining = null;
            heardAt = System.nanoTime();
        }
    }

    void answerSync(SyncGroupResponseData response) {
        if (syncing != null) {
            syncing.complete(response);
            syncing = null;
            heardAt = System.nanoTime();
        }
    }

    /** Ends whatever it waits for. */
    void refuse(Errors error) {
        answerJoin(new JoinGroupResponseData().setErrorCode(error.code()).setMemberId(id));
        answerSync(new SyncGroupResponseData().setErrorCode(error.code()));
    }
}
