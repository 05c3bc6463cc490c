package io.firth.client.rpc;

import static io.firth.ErrorCode.INVALID_ARGUMENT;

import com.google.common.base.Ascii;
import com.google.common.base.Splitter;
import com.google.common.primitives.Ints;
import com.google.errorprone.annotations.CanIgnoreReturnValue;
import io.firth.proto.AdminReply;
import io.firth.proto.AdminRequest;
import io.firth.proto.CoordinatorServiceGrpc;
import io.firth.proto.Grant;
import io.firth.proto.MoveBuckets;
import io.firth.proto.Quota;
import io.firth.proto.Rebalance;
import io.firth.proto.ServerMeta;
import io.firth.proto.TagServers;
import io.firth.spec.Quantities;
import io.firth.table.TablePath;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.UUID;

/** What an operator asks of a cluster, from the words that Spark SQL and the command line both take. */
public record Operations(Cluster cluster) {
    /** {@code goals} is comma-separated, the most important first. */
    public Rebalance rebalance(String goals) {
        Rebalance.Builder request =
                Rebalance.newBuilder().setId(UUID.randomUUID().toString());
        words(goals).forEach(goal -> request.addGoals(choose("goal", goal, Rebalance.Goal.values())));
        return ask(AdminRequest.newBuilder().setStartRebalance(request)).getRebalance();
    }

    public Optional<Rebalance> latestRebalance() {
        return rebalanceIn(ask(AdminRequest.newBuilder()));
    }

    /** Returns the latest, which may have ended before. */
    @CanIgnoreReturnValue
    public Optional<Rebalance> cancelRebalance() {
        return rebalanceIn(ask(AdminRequest.newBuilder().setCancelRebalance(true)));
    }

    private static Optional<Rebalance> rebalanceIn(AdminReply reply) {
        return reply.hasRebalance() ? Optional.of(reply.getRebalance()) : Optional.empty();
    }

    /** Of groups, and of buckets once those are planned. */
    public static int moves(Rebalance run) {
        return run.getMovesCount() + (run.getBucketsDone() ? run.getBucketsMoved() : run.getBucketsPlanned());
    }

    public static int movesDone(Rebalance run) {
        return run.getMovesDone() + run.getBucketsMoved();
    }

    /** Moves the buckets of a table that one group has to another, and waits. */
    public void moveBuckets(TablePath table, int from, int to) {
        AdminReply unused = cluster.askWithoutDeadline(
                CoordinatorServiceGrpc.getAdministerMethod(),
                AdminRequest.newBuilder()
                        .setMoveBuckets(MoveBuckets.newBuilder()
                                .setTableId(cluster.table(table).id())
                                .setFrom(from)
                                .setTo(to))
                        .build());
    }

    public void addTag(String ids, String tag) {
        ask(AdminRequest.newBuilder().setAddTag(tagging(ids, tag)));
    }

    public void removeTag(String ids, String tag) {
        ask(AdminRequest.newBuilder().setRemoveTag(tagging(ids, tag)));
    }

    private static TagServers.Builder tagging(String ids, String tag) {
        TagServers.Builder request = TagServers.newBuilder().setTag(choose("tag", tag, ServerMeta.Tag.values()));
        for (String id : words(ids)) {
            request.addIds(Optional.ofNullable(Ints.tryParse(id))
                    .orElseThrow(() -> INVALID_ARGUMENT.error(
                            "'%s' is not a server's id. sys.servers and 'firth status' list them.", id)));
        }
        return request;
    }

    /** {@code scope} is {@code *}, {@code database} or {@code database.table}. */
    public void grant(String principal, String right, String scope) {
        ask(AdminRequest.newBuilder().setGrant(parse(principal, right, scope)));
    }

    public void revoke(String principal, String right, String scope) {
        ask(AdminRequest.newBuilder().setRevoke(parse(principal, right, scope)));
    }

    public List<Grant> grants() {
        return ask(AdminRequest.newBuilder()).getGrantsList();
    }

    private static Grant.Builder parse(String principal, String right, String scope) {
        Grant.Builder grant = Grant.newBuilder()
                .setPrincipal(principal.strip())
                .setRight(choose("right", right, Grant.Right.values()));
        String name = scope.strip().replaceFirst("\\.\\*$", "");
        if (name.equals("*")) {
            return grant;
        }
        TablePath path = TablePath.parse(name);
        return name.contains(".")
                ? grant.setDatabase(path.database()).setTable(path.name())
                : grant.setDatabase(path.name());
    }

    /** As {@link #grant} takes it. */
    public static String scope(Grant grant) {
        return grant.getDatabase().isEmpty()
                ? "*"
                : grant.getDatabase() + (grant.getTable().isEmpty() ? "" : "." + grant.getTable());
    }

    /** {@code rate} is a size for each second, {@code unlimited}, or {@code default}, which removes the quota. */
    public void setQuota(String principal, String traffic, String rate) {
        ask(AdminRequest.newBuilder()
                .setSetQuota(Quota.newBuilder()
                        .setPrincipal(principal.strip())
                        .setTraffic(choose("traffic", traffic, Quota.Traffic.values()))
                        .setBytesPerSecond(bytesPerSecond(rate))));
    }

    private static long bytesPerSecond(String rate) {
        try {
            return switch (Ascii.toLowerCase(rate.strip())) {
                case "default" -> 0;
                case "unlimited" -> Long.MAX_VALUE;
                default -> Quantities.bytes(rate.replaceFirst("(?i)/\\s*s(ec(ond)?)?\\s*$", ""));
            };
        } catch (IllegalArgumentException e) {
            throw INVALID_ARGUMENT.error(
                    "'%s' is not a rate. Give %s for each second, or 'unlimited', or 'default'.", rate, e.getMessage());
        }
    }

    public List<Quota> quotas() {
        return ask(AdminRequest.newBuilder()).getQuotasList();
    }

    private static List<String> words(String list) {
        return Splitter.on(',').trimResults().omitEmptyStrings().splitToList(list);
    }

    /** The first and last of a protocol's enum stand for none and unknown. */
    private static <E extends Enum<E>> E choose(String what, String given, E[] all) {
        List<E> valid = Arrays.asList(all).subList(1, all.length - 1);
        return valid.stream()
                .filter(choice -> choice.name().equalsIgnoreCase(given.strip()))
                .findFirst()
                .orElseThrow(() -> INVALID_ARGUMENT.error("There is no %s '%s'. Choose from %s.", what, given, valid));
    }

    @CanIgnoreReturnValue
    private AdminReply ask(AdminRequest.Builder request) {
        return cluster.ask(CoordinatorServiceGrpc.getAdministerMethod(), request.build());
    }
}
