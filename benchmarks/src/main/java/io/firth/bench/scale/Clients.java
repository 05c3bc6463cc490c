package io.firth.bench.scale;

import io.firth.wire.Threads;
import java.time.Duration;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.atomic.LongAdder;
import java.util.stream.IntStream;

/** Many clients that each make one request after another. */
final class Clients {
    interface Request {
        void make(int client) throws Exception;
    }

    private Clients() {}

    /** Returns the requests a second. */
    static double rate(int clients, Duration time, Request request) {
        LongAdder made = new LongAdder();
        long began = System.nanoTime();
        all(clients, clients, client -> {
            while (System.nanoTime() - began < time.toNanos()) {
                request.make(client);
                made.increment();
            }
        });
        return (double) made.sum() * 1e9 / (double) (System.nanoTime() - began);
    }

    /** Makes the requests numbered from 0, so many at a time. */
    static void all(int count, int atOnce, Request request) {
        ExecutorService threads = Threads.pool("client", atOnce);
        try {
            IntStream.range(0, count)
                    .mapToObj(number -> threads.submit(() -> {
                        request.make(number);
                        return number;
                    }))
                    .toList()
                    .forEach(Threads::join);
        } finally {
            Threads.stop(threads);
        }
    }
}
