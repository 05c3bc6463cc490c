package io.firth.system.faults;

import io.firth.wire.Threads;
import java.io.Closeable;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.RejectedExecutionException;

/** Passes one port's connections on. */
final class Link implements Closeable {
    private final ServerSocket entrance;
    private final int port;
    private final ExecutorService threads = Executors.newCachedThreadPool(Threads.named("link"));
    private final Set<Socket> sockets = ConcurrentHashMap.newKeySet();

    /** From a loopback address other than 127.0.0.1, to the same port there. */
    Link(String host, int port) throws IOException {
        this.port = port;
        entrance = new ServerSocket(port, 50, InetAddress.getByName(host));
        threads.execute(this::accept);
    }

    private void accept() {
        while (!entrance.isClosed()) {
            try {
                Socket caller = entrance.accept();
                Socket callee = new Socket();
                sockets.addAll(List.of(caller, callee));
                threads.execute(() -> pump(caller, callee, true));
            } catch (IOException closed) {
                return;
            }
        }
    }

    private void pump(Socket from, Socket to, boolean first) {
        try (from;
                to) {
            if (first) {
                to.connect(new InetSocketAddress(InetAddress.getLoopbackAddress(), port));
                threads.execute(() -> pump(to, from, false));
            }
            to.setTcpNoDelay(true);
            byte[] buffer = new byte[1 << 16];
            for (int count = 0; count >= 0; count = from.getInputStream().read(buffer)) {
                to.getOutputStream().write(buffer, 0, count);
            }
        } catch (IOException | RejectedExecutionException ended) {
            // Closing both ends passes it on.
        } finally {
            sockets.removeAll(List.of(from, to));
        }
    }

    @Override
    public void close() throws IOException {
        entrance.close();
        threads.shutdownNow();
        for (Socket socket : sockets) {
            socket.close();
        }
    }
}
