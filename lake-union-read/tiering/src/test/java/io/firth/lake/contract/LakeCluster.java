package io.firth.lake.contract;

import com.google.common.collect.ImmutableMap;
import com.google.common.util.concurrent.MoreExecutors;
import io.firth.FirthException;
import io.firth.client.rpc.Cluster;
import io.firth.lake.tiering.BucketRunner;
import io.firth.lake.tiering.Round;
import io.firth.proto.LakeRequest;
import io.firth.proto.TierResult;
import io.firth.server.Server;
import io.firth.server.ServerConfig;
import io.firth.server.coordinator.LakeOperations;
import io.firth.testing.FaultyS3;
import io.firth.testing.Minio;
import io.firth.testing.TestCluster;
import java.io.IOException;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;

/** A server that runs a round when it is asked to, and at no other time. Its lakes may be on a MinIO, which starts when one needs it. */
public final class LakeCluster extends TestCluster {
    private final Minio minio = new Minio();

    @Override
    protected Running launch(ServerConfig config) {
        Server server = Server.start(config);
        server.attachTiering(new LakeOperations() {
            @Override
            public CompletableFuture<TierResult> run(LakeRequest request) {
                return CompletableFuture.supplyAsync(() -> round(request.getTableId()));
            }

            @Override
            public void check(Proposal proposal) {}
        });
        return new Running(server.address(), server::close);
    }

    TierResult round(long tableId) {
        Cluster cluster = connection().cluster();
        try {
            return new Round(
                            cluster,
                            tableId,
                            LakeTesting.HADOOP.get(),
                            BucketRunner.on(MoreExecutors.newDirectExecutorService(), cluster))
                    .run();
        } catch (IOException e) {
            throw FirthException.of(e);
        }
    }

    @Override
    public Map<String, String> hadoopSettings() {
        return ImmutableMap.<String, String>builder()
                .putAll(minio.settings())
                .putAll(FaultyS3.SETTINGS)
                .buildOrThrow();
    }

    /** A folder of its own, by one of the two names that S3 has. */
    String newLocationOnS3(String scheme) {
        try {
            minio.start(scratch());
        } catch (IOException | InterruptedException e) {
            throw new AssertionError(e);
        }
        return scheme + "://" + Minio.BUCKET + "/" + UUID.randomUUID();
    }

    @Override
    public void close() throws IOException {
        minio.close();
        super.close();
    }
}
