package io.firth.spark.races;

import java.util.concurrent.Callable;
import java.util.concurrent.TimeoutException;
import org.apache.spark.sql.streaming.StreamingQuery;
import org.apache.spark.sql.streaming.StreamingQueryException;

/** A stream that is started again from its checkpoint after {@link PassingRefusals}. Any other failure is thrown. Thread-safe. */
public final class ResumingStream implements AutoCloseable {
    private final Callable<StreamingQuery> start;
    private StreamingQuery query;

    public ResumingStream(Callable<StreamingQuery> start) throws Exception {
        this.start = start;
        query = start.call();
    }

    public synchronized void resumeIfRefused() throws Exception {
        if (query.exception().isDefined()) {
            resume(query.exception().get());
        }
    }

    private void resume(StreamingQueryException failure) throws Exception {
        if (!PassingRefusals.explain(failure)) {
            throw failure;
        }
        query.stop();
        query = start.call();
    }

    /** Until it has written all that its source has. */
    public synchronized void catchUp() throws Exception {
        while (true) {
            try {
                query.processAllAvailable();
                return;
            } catch (Exception e) {
                if (!(e instanceof StreamingQueryException failure)) {
                    throw e;
                }
                resume(failure);
            }
        }
    }

    @Override
    public synchronized void close() throws TimeoutException {
        query.stop();
    }
}
