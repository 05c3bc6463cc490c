package io.firth.gateway.http;

import io.firth.gateway.backend.Room;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.SelectionKey;
import java.nio.channels.SocketChannel;
import java.time.Duration;
import java.util.concurrent.TimeoutException;
import org.eclipse.jetty.io.EndPoint;
import org.eclipse.jetty.io.ManagedSelector;
import org.eclipse.jetty.io.SocketChannelEndPoint;
import org.eclipse.jetty.server.Request;
import org.eclipse.jetty.util.BufferUtil;
import org.eclipse.jetty.util.thread.Scheduler;
import org.jspecify.annotations.Nullable;

/**
 * A client's socket, below TLS. It adds what Jetty's idle timeout lacks: a deadline that a trickle of bytes does not put off, and
 * noticing that the client has left while its call waits. It does one of the two at a time. Thread-safe.
 */
final class ClientSocket extends SocketChannelEndPoint {
    private static final Duration WATCH_PAUSE = Duration.ofMillis(500);

    /** Bytes that were read while watching, such as TLS's goodbye or the start of the next request. */
    private final ByteBuffer readAhead = BufferUtil.allocate(512);

    private final Room.Share place;

    private Scheduler.@Nullable Task timer;
    private @Nullable Runnable onLeft;

    ClientSocket(
            SocketChannel channel, ManagedSelector selector, SelectionKey key, Scheduler scheduler, Room connections) {
        super(channel, selector, key, scheduler);
        place = connections.enter(this::evict);
    }

    static ClientSocket of(Request request) {
        EndPoint end = request.getConnectionMetaData().getConnection().getEndPoint();
        return (ClientSocket) (end instanceof EndPoint.Wrapper secured ? secured.unwrap() : end);
    }

    void evict() {
        close(new TimeoutException("The client was slow, and others needed its room."));
    }

    /** Also makes it the last of the port's connections to be evicted. */
    synchronized void closeAfter(Duration deadline) {
        place.awaitClient();
        stopTimer();
        if (isOpen()) {
            timer = getScheduler().schedule(() -> close(new TimeoutException("The client took too long.")), deadline);
        }
    }

    /** Only once the request's body has been read, since Jetty is not told of bytes that are read ahead. */
    synchronized void watch(Runnable left) {
        stopTimer();
        onLeft = left;
        timer = getScheduler().schedule(this::look, WATCH_PAUSE);
    }

    synchronized void stopTimer() {
        if (timer != null) {
            timer.cancel();
        }
        timer = null;
        onLeft = null;
    }

    private void look() {
        Runnable left;
        synchronized (this) {
            left = onLeft;
            if (left == null) {
                return;
            }
            if (!hasEnded()) {
                watch(left);
                return;
            }
        }
        left.run();
    }

    /** Jetty reads nothing between a request and its answer, and only reading shows the end of the stream. */
    private boolean hasEnded() {
        int start = BufferUtil.flipToFill(readAhead);
        try {
            return getChannel().read(readAhead) < 0;
        } catch (IOException reset) {
            return true;
        } finally {
            BufferUtil.flipToFlush(readAhead, start);
        }
    }

    @Override
    public int fill(ByteBuffer buffer) throws IOException {
        synchronized (this) {
            if (readAhead.hasRemaining()) {
                return BufferUtil.append(buffer, readAhead);
            }
        }
        return super.fill(buffer);
    }

    @Override
    public void onClose(Throwable cause) {
        stopTimer();
        place.close();
        super.onClose(cause);
    }
}
