package io.firth.gateway.rest;

import com.google.common.collect.Iterables;
import com.google.common.collect.Lists;
import io.firth.ErrorCode;
import io.firth.FirthException;
import io.firth.client.rpc.ServerSummary;
import io.firth.gateway.http.Call;
import io.firth.gateway.http.Reply;
import io.firth.gateway.http.Routes;
import io.firth.proto.ClusterStatus;
import io.firth.proto.Grant;
import io.firth.proto.Rebalance;
import io.firth.proto.ServerMeta;
import io.firth.proto.TableMeta;
import io.firth.spec.Option;
import io.firth.spec.TableSpec;
import java.time.Clock;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import org.jspecify.annotations.Nullable;

/** The cluster's status, and the tables' statistics. */
final class ClusterRoutes {
    private static final Option<String> MATCHING =
            Option.of("matching", text -> text.toLowerCase(Locale.ROOT)).byDefault("");
    private static final Option<Long> TABLES = Option.number("limit", 1, 1000).byDefault("100");

    record Status(
            List<String> problems,
            List<Member> servers,
            @Nullable Progress rebalance) {}

    record Member(
            int id,
            String address,
            boolean alive,
            boolean coordinator,
            String rack,
            String tag,
            int replicas,
            int leaders,
            long storedBytes,
            long diskFreeBytes,
            String release) {}

    record Progress(
            String id, String status, int movesDone, int moves, List<String> goals, Instant startedAt, String error) {}

    /** {@code total} counts those past the limit too. */
    record Statistics(List<TableStatistics> tables, int total) {}

    private ClusterRoutes() {}

    static void addTo(Routes routes, Clock clock) {
        routes.add("GET", "/v1/status", call -> Reply.ok(status(call.access().status())));
        routes.add("GET", "/v1/statistics", call -> Reply.ok(statistics(call, clock)), MATCHING, TABLES);
        routes.addWaiting("GET", "/v1/tables/{db}/{table}/statistics", call -> {
            TableSpec table = call.access().table(Grant.Right.READ, call.tablePath());
            return call.scope()
                    .runAndHold(
                            call.backend().reads(),
                            () -> Reply.ok(TableStatistics.of(call.access().cluster(), table.id(), true, clock)));
        });
    }

    private static Status status(ClusterStatus status) {
        Rebalance run = status.getRebalance();
        return new Status(
                status.getProblemsList(),
                Lists.transform(ServerSummary.of(status), ClusterRoutes::member),
                status.hasRebalance()
                        ? new Progress(
                                run.getId(),
                                run.getStatus().name(),
                                run.getMovesDone(),
                                run.getMovesCount(),
                                Lists.transform(run.getGoalsList(), Rebalance.Goal::name),
                                Instant.ofEpochMilli(run.getStartedAt()),
                                run.getError())
                        : null);
    }

    private static Member member(ServerSummary server) {
        ServerMeta meta = server.meta();
        return new Member(
                meta.getId(),
                meta.getAddress(),
                server.alive(),
                server.coordinator(),
                meta.getRack(),
                server.tag(),
                server.replicas(),
                server.leaders(),
                server.storedBytes(),
                server.freeBytes(),
                meta.getRelease());
    }

    private static Statistics statistics(Call call, Clock clock) {
        List<TableMeta> matching = call.access().tables("").stream()
                .filter(table -> (table.getDatabase() + "." + table.getName()).contains(call.get(MATCHING)))
                .toList();
        List<TableStatistics> tables = new ArrayList<>();
        for (TableMeta table : Iterables.limit(matching, call.get(TABLES).intValue())) {
            try {
                tables.add(TableStatistics.of(call.access().cluster(), table.getId(), false, clock));
            } catch (FirthException e) {
                if (e.code() != ErrorCode.TABLE_NOT_FOUND) {
                    throw e;
                }
            }
        }
        return new Statistics(tables, matching.size());
    }
}
