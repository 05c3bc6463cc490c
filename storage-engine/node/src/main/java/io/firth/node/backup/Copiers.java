package io.firth.node.backup;

import io.firth.wire.Threads;
import java.io.IOException;
import java.util.List;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Future;

/** The few threads that move a backup's files. Each holds some batches at a time, which bounds the memory. */
final class Copiers implements AutoCloseable {
    private static final int THREADS = 4;

    interface Work<T, R> {
        R on(T item) throws IOException;
    }

    interface Task<T> {
        void on(T item) throws IOException;
    }

    private final ExecutorService threads = Threads.pool("backup", THREADS);

    /** The results are in the order of the items. After a failure the rest goes on until this is closed. */
    <T, R> List<R> map(List<T> items, Work<T, R> work) {
        List<Future<R>> running =
                items.stream().map(item -> threads.submit(() -> work.on(item))).toList();
        return running.stream().map(Threads::join).toList();
    }

    <T> void forEach(List<T> items, Task<T> task) {
        List<T> unused = map(items, item -> {
            task.on(item);
            return item;
        });
    }

    @Override
    public void close() {
        Threads.stop(threads);
    }
}
