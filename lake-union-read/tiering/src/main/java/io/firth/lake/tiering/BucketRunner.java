package io.firth.lake.tiering;

import com.google.common.collect.Lists;
import io.firth.FirthException;
import io.firth.client.rpc.Cluster;
import io.firth.lake.format.LakeTable;
import io.firth.spec.TableSpec;
import io.firth.wire.Threads;
import java.io.IOException;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Consumer;

/** Where the buckets of a round are written: in this process, or in an engine's tasks. Thread-safe. */
public interface BucketRunner {
    /** Does all of the work or throws. Either way it tells of the files that it knows to be written, from any thread. */
    void run(TableSpec table, LakeTable lake, List<BucketWork> work, Consumer<BucketWork.Written> written);

    static BucketRunner on(ExecutorService threads, Cluster cluster) {
        return (table, lake, work, written) -> {
            AtomicReference<Exception> failure = new AtomicReference<>();
            List<Callable<Object>> tasks = Lists.transform(
                    work,
                    bucket -> Executors.callable(() -> {
                        try {
                            if (failure.get() == null) {
                                written.accept(bucket.run(cluster, table, lake));
                            }
                        } catch (IOException | RuntimeException e) {
                            failure.compareAndSet(null, e);
                        }
                    }));
            try {
                threads.invokeAll(tasks).forEach(Threads::join);
            } catch (InterruptedException e) {
                throw FirthException.interrupted(e);
            }
            Exception failed = failure.get();
            if (failed != null) {
                throw FirthException.of(failed);
            }
        };
    }
}
