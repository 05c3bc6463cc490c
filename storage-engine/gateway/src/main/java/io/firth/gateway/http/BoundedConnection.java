package io.firth.gateway.http;

import java.nio.ByteBuffer;
import java.util.concurrent.Semaphore;
import org.eclipse.jetty.http.HttpCompliance;
import org.eclipse.jetty.http.HttpException;
import org.eclipse.jetty.http.HttpField;
import org.eclipse.jetty.http.HttpParser;
import org.eclipse.jetty.http.HttpStatus;
import org.eclipse.jetty.io.EndPoint;
import org.eclipse.jetty.server.Connector;
import org.eclipse.jetty.server.HttpConfiguration;
import org.eclipse.jetty.server.internal.HttpConnection;

/**
 * A connection whose heads count against the port's memory. Jetty limits only the bytes of each head. A cursor needs that limit to be
 * high, and many half-sent heads of that size would fill the heap.
 */
final class BoundedConnection extends HttpConnection {
    private final Semaphore room;

    /** Jetty's constructor asks for it before it asks for the parser. */
    @SuppressWarnings("NullAway.Init")
    private RequestHandler fields;

    /** For its longest head so far, since the parser keeps its buffers. */
    private int taken;

    private boolean closed;

    BoundedConnection(HttpConfiguration settings, Connector connector, EndPoint end, Semaphore room) {
        super(settings, connector, end);
        this.room = room;
    }

    @Override
    protected RequestHandler newRequestHandler() {
        fields = new CountedFields();
        return fields;
    }

    @Override
    protected HttpParser newHttpParser(HttpCompliance compliance) {
        HttpParser parser = new HttpParser(fields, Capacity.HEAD_BYTES, compliance) {
            @Override
            public boolean parseNext(ByteBuffer bytes) {
                boolean handle = super.parseNext(bytes);
                if (!makeRoom(getHeaderLength())) {
                    getEndPoint().close();
                }
                return handle;
            }
        };
        // The cache is large, and would take a password for an earlier one that differs only in letter case.
        parser.setHeaderCacheSize(0);
        return parser;
    }

    private synchronized boolean makeRoom(int headBytes) {
        int more = headBytes - Capacity.FREE_HEAD_BYTES - taken;
        if (more <= 0) {
            return true;
        }
        boolean found = !closed && room.tryAcquire(more);
        taken += found ? more : 0;
        return found;
    }

    @Override
    public void onClose(Throwable cause) {
        synchronized (this) {
            closed = true;
            room.release(taken);
            taken = 0;
        }
        super.onClose(cause);
    }

    private final class CountedFields extends RequestHandler {
        private int count;

        @Override
        public void messageBegin() {
            count = 0;
            super.messageBegin();
        }

        @Override
        public void parsedHeader(HttpField field) {
            countOne();
            super.parsedHeader(field);
        }

        @Override
        public void parsedTrailer(HttpField field) {
            countOne();
            super.parsedTrailer(field);
        }

        private void countOne() {
            if (++count > Capacity.HEADER_FIELDS) {
                throw new HttpException.RuntimeException(HttpStatus.REQUEST_HEADER_FIELDS_TOO_LARGE_431);
            }
        }
    }
}
