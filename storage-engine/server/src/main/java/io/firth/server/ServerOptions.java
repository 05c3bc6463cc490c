package io.firth.server;

import static com.google.common.base.Preconditions.checkArgument;

import com.google.common.net.HostAndPort;
import io.firth.server.security.SecurityOptions;
import io.firth.spec.Locations;
import io.firth.spec.Option;
import io.firth.spec.OptionSet;
import io.firth.wire.Addresses;
import java.time.Duration;

/** The settings of a server. */
public final class ServerOptions {
    public static final Option<String> WAREHOUSE = location("warehouse")
            .doc(
                    "Where lake tables go by default, as a Hadoop URI that every server reaches. By default `lake` in the first server's data folder.");
    public static final Option<Long> KV_MEMORY = Option.size("kv.memory")
            .byDefault("384mb")
            .doc("Native memory for the cache and write buffers of all keyed tables.");
    public static final Option<Long> SEGMENT_SIZE =
            Option.size("log.segment.size").byDefault("64mb").doc("A bucket starts a new log file after this.");
    public static final Option<Long> CHECKPOINT_SIZE = Option.size("checkpoint.size")
            .byDefault("256mb")
            .doc("A replica group takes a checkpoint after writing this much, which bounds what a restart replays.");
    public static final Option<Long> DISK_RESERVE =
            Option.size("disk.reserve").byDefault("256mb").doc("Writes are refused while less of the disk is free.");
    public static final Option<Duration> HOUSEKEEPING = Option.duration("housekeeping.interval", "10ms")
            .byDefault("30s")
            .doc("How often retention runs, and lapsed leases and commits are removed.");

    public static final Option<Duration> LONGEST_TURN = Option.duration("statement.turn.timeout", "1s")
            .byDefault("30min")
            .doc(
                    "How long a statement that is run again may keep other writers waiting. It then goes on without its turn.");

    public static final Option<Long> REQUEST_MEMORY = Option.size("request.memory")
            .byDefault("96mb")
            .doc(
                    "Memory for writes and reads that are being served, and as much again for replies. Past it, clients wait.");
    public static final Option<Duration> SCRUB = Option.duration("scrub.interval", "100ms")
            .byDefault("1d")
            .doc("How often all local files are read and checked.");
    public static final Option<String> REMOTE_LOG = location("remote.log.location")
            .doc(
                    "A Hadoop URI that every server reaches. With it, closed segments move to the [remote log](remote-log.md).");
    public static final Option<Duration> REMOTE_AFTER = Option.duration("remote.log.after", "0ms")
            .byDefault("1h")
            .doc("How long a closed segment stays local after its last write.");
    public static final Option<Long> REMOTE_CACHE = Option.size("remote.log.cache.size")
            .byDefault("2gb")
            .doc("Disk for copies of the remote segments that were read last.");
    public static final Option<String> RACK =
            Option.text("rack").doc("The rack or zone. A group's members go to different ones where they can.");
    public static final Option<Long> REPLICATION_FACTOR = Option.number("replication.factor", 1, 7)
            .byDefault("3")
            .doc("Members of each group, as far as there are servers. Only read when a cluster is founded.");
    public static final Option<Long> GROUPS = Option.number("replication.groups", 1, 256)
            .doc(
                    "Replica groups, by default 4, or two for each founder if that is more. Only read when a cluster is founded.");
    public static final Option<Long> COPY_RATE = Option.size("replication.copy.rate")
            .byDefault("64mb")
            .doc("How much of its checkpoints a server sends each second, to new and lagging replicas together.");
    public static final Option<Duration> ELECTION_TIMEOUT = Option.duration("replication.election.timeout", "100ms")
            .byDefault("1s")
            .doc(
                    "How long a group goes without word from its leader before it elects another. Set the same on every server.");
    public static final Option<Duration> LOST_AFTER = Option.duration("replication.replace.after", "3s")
            .byDefault("10min")
            .doc("How long a server may be down before its replicas are made anew on others.");
    public static final Option<HostAndPort> LISTEN = Option.of("listeners.<name>.listen", Addresses::parse)
            .doc("Another address for clients, such as those of another network.");
    public static final Option<HostAndPort> ADVERTISE = Option.of("listeners.<name>.advertise", Addresses::parse)
            .doc("Where the clients of that listener are told to find this server.");
    public static final OptionSet ALL = OptionSet.of(
                    WAREHOUSE,
                    KV_MEMORY,
                    SEGMENT_SIZE,
                    CHECKPOINT_SIZE,
                    DISK_RESERVE,
                    HOUSEKEEPING,
                    LONGEST_TURN,
                    REQUEST_MEMORY,
                    SCRUB,
                    REMOTE_LOG,
                    REMOTE_AFTER,
                    REMOTE_CACHE,
                    RACK,
                    REPLICATION_FACTOR,
                    GROUPS,
                    COPY_RATE,
                    ELECTION_TIMEOUT,
                    LOST_AFTER,
                    LISTEN,
                    ADVERTISE)
            .and(SecurityOptions.ALL);

    private ServerOptions() {}

    private static Option<String> location(String name) {
        return Option.of(name, text -> {
            checkArgument(!text.isEmpty(), "a path or a URI");
            return Locations.withoutSecret(name, text);
        });
    }
}
