package io.firth.client.write;

import io.firth.FirthException;
import io.firth.key.BatchDivider;
import io.firth.wire.Threads;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.function.IntFunction;

/** Says where the rows of a direct writer's batch were stored. It has all its rows once the batch is sent. */
public final class Receipt {
    public record Place(long bucket, long offset) {}

    private final CompletableFuture<IntFunction<Place>> places = new CompletableFuture<>();
    private int rows;
    private long bytes;

    void add(long rowBytes) {
        rows++;
        bytes += rowBytes;
    }

    public int rows() {
        return rows;
    }

    /** Before compression. */
    public long bytes() {
        return bytes;
    }

    /** By each row's place in the batch. It completes on a network thread, before the writer's flush returns. */
    public CompletableFuture<IntFunction<Place>> places() {
        return places;
    }

    void stored(long bucket, long firstOffset) {
        places.complete(row -> new Place(bucket, firstOffset + row));
    }

    /** Returns a receipt for each share of its batch. This one is complete once they all are. */
    List<Receipt> divide(List<BatchDivider.Share> shares) {
        List<Receipt> parts = new ArrayList<>();
        for (BatchDivider.Share share : shares) {
            Receipt part = new Receipt();
            part.rows = share.rows().length;
            parts.add(part);
        }
        List<int[]> origins = shares.stream().map(BatchDivider.Share::rows).toList();
        Future<?> unused = Threads.all(parts.stream().map(Receipt::places).toList())
                .whenComplete((found, failure) -> {
                    if (failure != null) {
                        places.completeExceptionally(FirthException.of(failure));
                        return;
                    }
                    Place[] all = new Place[rows];
                    for (int part = 0; part < origins.size(); part++) {
                        for (int row = 0; row < origins.get(part).length; row++) {
                            all[origins.get(part)[row]] = found.get(part).apply(row);
                        }
                    }
                    places.complete(row -> all[row]);
                });
        return parts;
    }
}
