package io.firth.gateway;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import java.io.BufferedReader;
import java.io.Closeable;
import java.io.IOException;
import java.io.InputStreamReader;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.net.SocketException;

/** Sends what no HTTP library would, such as half a request. In its texts, a bar stands for the end of a line. */
public record RawClient(Socket socket) implements Closeable {
    public static RawClient to(int port) throws IOException {
        Socket socket = new Socket();
        // So that the system does not read a long answer for a client that reads nothing.
        socket.setReceiveBufferSize(16 << 10);
        socket.setSoTimeout(60_000);
        socket.connect(new InetSocketAddress(InetAddress.getLoopbackAddress(), port));
        return new RawClient(socket);
    }

    /** {@code request} is a method and a path. */
    public static String head(String request, String... fields) {
        return request + " HTTP/1.1|Host: localhost|" + String.join("|", fields) + (fields.length == 0 ? "|" : "||");
    }

    /** Returns the answer's status line. */
    public static String statusOf(int port, String text) throws IOException {
        try (RawClient client = to(port)) {
            return client.send(text).statusLine();
        }
    }

    @CanIgnoreReturnValue
    public RawClient send(String text) throws IOException {
        socket.getOutputStream().write(text.replace("|", "\r\n").getBytes(UTF_8));
        return this;
    }

    /** To the server this is the same as closing, but the answer can still be read. */
    @CanIgnoreReturnValue
    public RawClient stopSending() throws IOException {
        socket.shutdownOutput();
        return this;
    }

    public boolean isAnswered() throws IOException {
        return socket.getInputStream().available() > 0;
    }

    public String statusLine() throws IOException {
        return new BufferedReader(new InputStreamReader(socket.getInputStream(), UTF_8)).readLine();
    }

    /** Waits until the server closes the connection. */
    public String readAll() throws IOException {
        return new String(socket.getInputStream().readAllBytes(), UTF_8);
    }

    /** Whether the server has closed the connection, as far as sending more shows. */
    public boolean refuses(String more) throws IOException {
        try {
            send(more);
            return false;
        } catch (SocketException closed) {
            return true;
        }
    }

    @Override
    public void close() throws IOException {
        socket.close();
    }
}
