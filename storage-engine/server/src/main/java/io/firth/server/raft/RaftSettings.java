package io.firth.server.raft;

import com.google.common.net.HostAndPort;
import io.firth.batch.Limits;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.TimeUnit;
import javax.net.ssl.KeyManager;
import javax.net.ssl.TrustManager;
import org.apache.ratis.conf.Parameters;
import org.apache.ratis.conf.RaftProperties;
import org.apache.ratis.grpc.GrpcConfigKeys;
import org.apache.ratis.grpc.GrpcTlsConfig;
import org.apache.ratis.server.RaftServerConfigKeys;
import org.apache.ratis.server.RaftServerConfigKeys.Log;
import org.apache.ratis.util.SizeInBytes;
import org.apache.ratis.util.TimeDuration;

/**
 * How a server runs Ratis.
 *
 * @param electionTimeout a follower that hears no leader stands after between this and half as long again
 * @param tls for both ends of replication, which is mutual
 */
public record RaftSettings(HostAndPort listen, Duration electionTimeout, Optional<Tls> tls) {
    private static final int MAX_ENTRY_BYTES = Limits.MAX_REQUEST_BYTES + (1 << 20);

    /** This server's keys, and which certificates are those of servers. */
    public record Tls(KeyManager keys, TrustManager servers) {}

    Parameters parameters(PeerRequests requests, VoteReplies votes) {
        Parameters parameters = new Parameters();
        tls.ifPresent(given ->
                GrpcConfigKeys.TLS.setConf(parameters, new GrpcTlsConfig(given.keys(), given.servers(), true)));
        GrpcConfigKeys.Server.setServicesCustomizer(
                parameters, (server, types) -> server.intercept(requests).intercept(votes));
        return parameters;
    }

    RaftProperties properties() {
        RaftProperties p = new RaftProperties();
        // By default a long pause of the JVM closes the server for good.
        RaftServerConfigKeys.setCloseThreshold(p, time(Duration.ofDays(365)));
        RaftServerConfigKeys.setStagingTimeout(p, time(Duration.ofSeconds(20)));
        GrpcConfigKeys.Server.setHost(p, listen.getHost());
        GrpcConfigKeys.Server.setPort(p, listen.getPort());
        GrpcConfigKeys.setFlowControlWindow(p, megabytes(8));
        // Each may be a whole buffer, for each follower of each group.
        GrpcConfigKeys.Server.setLeaderOutstandingAppendsMax(p, 4);

        RaftServerConfigKeys.Rpc.setTimeoutMin(p, time(electionTimeout));
        RaftServerConfigKeys.Rpc.setTimeoutMax(p, time(longestElectionTimeout()));
        RaftServerConfigKeys.Rpc.setRequestTimeout(p, time(Duration.ofSeconds(10)));
        RaftServerConfigKeys.LeaderElection.setLeaderStepDownWaitTime(p, time(electionTimeout));
        RaftServerConfigKeys.Read.setOption(p, RaftServerConfigKeys.Read.Option.LINEARIZABLE);
        // ReadBarrier proves who leads. Ratis's own check may wait for the next regular heartbeat.
        RaftServerConfigKeys.Read.setLeaderHeartbeatCheckEnabled(p, false);
        // Firth's commands are idempotent by themselves and never repeat a call id.
        RaftServerConfigKeys.RetryCache.setExpiryTime(p, time(Duration.ofSeconds(1)));
        RaftServerConfigKeys.Snapshot.setAutoTriggerEnabled(p, false);
        RaftServerConfigKeys.Write.setByteLimit(p, megabytes(32));

        Log.setLogMetadataEnabled(p, false);
        Log.setForceSyncNum(p, 4096);
        Log.setSegmentSizeMax(p, megabytes(8));
        // Zeros that are synced before entries overwrite them go to the disk twice.
        Log.setPreallocatedSize(p, SizeInBytes.valueOf(128 << 10));
        // Each cached entry is copied by the garbage collector.
        Log.setSegmentCacheNumMax(p, 1);
        Log.setSegmentCacheSizeMax(p, megabytes(8));
        Log.setQueueByteLimit(p, megabytes(32));
        Log.setPurgeUptoSnapshotIndex(p, true);
        Log.setPurgeGap(p, 1);
        Log.setWriteBufferSize(p, SizeInBytes.valueOf(MAX_ENTRY_BYTES + 8L));
        Log.Appender.setBufferByteLimit(p, SizeInBytes.valueOf(MAX_ENTRY_BYTES));
        Log.Appender.setWaitTimeMin(p, time(Duration.ZERO));
        // The default pauses for seconds, in which a follower that is back would not hear of its leader.
        Log.Appender.setRetryPolicy(p, "1ms,10, 200ms," + (Integer.MAX_VALUE - 10));
        // Ratis's own copy is not throttled, and fails when the next checkpoint replaces its files.
        Log.Appender.setInstallSnapshotEnabled(p, false);
        setFirstElection(p, false);
        return p;
    }

    /** A lone member need not wait for a leader, but with others so short a vote would never be counted. */
    void setFirstElection(RaftProperties p, boolean atOnce) {
        RaftServerConfigKeys.Rpc.setFirstElectionTimeoutMin(p, time(atOnce ? Duration.ofMillis(10) : electionTimeout));
        RaftServerConfigKeys.Rpc.setFirstElectionTimeoutMax(
                p, time(atOnce ? Duration.ofMillis(20) : longestElectionTimeout()));
    }

    private Duration longestElectionTimeout() {
        return electionTimeout.plus(electionTimeout.dividedBy(2));
    }

    private static TimeDuration time(Duration duration) {
        return TimeDuration.valueOf(duration.toMillis(), TimeUnit.MILLISECONDS);
    }

    private static SizeInBytes megabytes(long count) {
        return SizeInBytes.valueOf(count << 20);
    }
}
