package io.firth.client.write;

import io.firth.client.rpc.Cluster;
import io.firth.proto.ScrubRequest;
import io.firth.proto.StorageServiceGrpc;
import io.firth.spec.Bucket;
import io.firth.spec.TableSpec;
import io.firth.wire.Threads;

/** Has a bucket's replicas write its files anew, without the records that are erased. */
public final class Scrubbing {
    private Scrubbing() {}

    public static void run(Cluster cluster, TableSpec table, Bucket bucket, ScrubRequest.Builder first) {
        for (ScrubRequest step = first.setBucket(bucket.id()).build(); step.getBucket() != 0; ) {
            ScrubRequest next = step;
            step = Threads.join(cluster.sendToBucket(
                    table,
                    bucket.id(),
                    bucket.group(),
                    StorageServiceGrpc.getScrubMethod(),
                    route -> next.toBuilder().setRoute(route).build()));
        }
    }
}
