package io.firth.server.simulation;

import static java.util.concurrent.CompletableFuture.completedFuture;

import com.google.common.collect.ListMultimap;
import com.google.common.collect.Lists;
import com.google.common.collect.Multimaps;
import io.firth.ErrorCode;
import io.firth.proto.Change;
import io.firth.proto.DescribeTableRequest;
import io.firth.proto.OffsetsRequest;
import io.firth.proto.SeamReport;
import io.firth.proto.TableView;
import io.firth.spec.Bucket;
import java.util.List;
import java.util.concurrent.CompletableFuture;

/** Moves a table's log, from the seam to a new cut, into its lake, and reports the new seam. Workers may race. */
record TieringRound(Client client, Table table) {
    CompletableFuture<Void> run() {
        Lake lake = client.model().lake(table);
        Lake.Snapshot base = lake.latest();
        CompletableFuture<Void> round = cut().thenCompose(cut -> new Scan(client, cut, base)
                .read()
                .thenCompose(parts -> lake.commit(new Lake.Snapshot(base.id() + 1, parts))
                        ? report(cut, base.id() + 1)
                        : completedFuture(null)));
        return Client.unless(ErrorCode.OFFSET_EXPIRED, round, () -> {
            Rule.NO_ROW_GOES_UNASKED.check(
                    lake.latest().id() > base.id(), "the log after the seam of %s is gone", table);
            return completedFuture(null);
        });
    }

    /** It has whole commits, but is no moment. */
    private CompletableFuture<Cut> cut() {
        return describe(client, table).thenCompose(view -> {
            ListMultimap<Integer, Bucket> hosted = Multimaps.index(Bucket.of(view.getPartitionsList()), Bucket::group);
            return Client.forAll(List.copyOf(hosted.keySet()), group -> {
                        OffsetsRequest request = OffsetsRequest.newBuilder()
                                .setRoute(table.route(group))
                                .setCommit(view.getCommit())
                                .addAllBuckets(Lists.transform(hosted.get(group), Bucket::id))
                                .build();
                        return client.askGroup(group, request, leader -> completedFuture(leader.offsets(request)));
                    })
                    .thenApply(replies -> {
                        Cut cut = Cut.of(
                                table,
                                view,
                                replies.stream()
                                        .flatMap(reply -> reply.getBucketsList().stream())
                                        .toList());
                        client.model().saw(List.of(cut), 0);
                        return cut;
                    });
        });
    }

    static CompletableFuture<TableView> describe(Client client, Table table) {
        DescribeTableRequest request = DescribeTableRequest.newBuilder()
                .setId(table.id())
                .setWithPartitions(true)
                .build();
        return client.askCoordinator(
                        request,
                        coordinator -> completedFuture(coordinator.queries().describe(Client.CALLER, request)))
                .thenApply(view -> {
                    client.model().learn(table, view.getPartitionsList());
                    return view;
                });
    }

    private CompletableFuture<Void> report(Cut cut, long snapshot) {
        SeamReport.Builder seam = SeamReport.newBuilder()
                .setTableId(table.id())
                .setSnapshotId(snapshot)
                .putAllEnds(cut.ends());
        client.model().buckets(cut).stream()
                .filter(bucket -> cut.of(bucket).hasMark())
                .forEach(bucket -> seam.putMarks(bucket.group(), cut.of(bucket).getMark()));
        return client.change(Change.newBuilder().setReportSeam(seam)).thenAccept(result -> {
            client.model().lake(table).keepFrom(result.getOldestSnapshot());
            client.model().count("tiering round");
        });
    }
}
