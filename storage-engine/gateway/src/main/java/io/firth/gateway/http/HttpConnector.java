package io.firth.gateway.http;

import com.google.common.net.HostAndPort;
import io.firth.gateway.backend.Room;
import io.firth.server.security.Security;
import java.nio.channels.SelectionKey;
import java.nio.channels.SocketChannel;
import java.util.Optional;
import org.eclipse.jetty.http.HttpVersion;
import org.eclipse.jetty.http.UriCompliance;
import org.eclipse.jetty.io.Connection;
import org.eclipse.jetty.io.EndPoint;
import org.eclipse.jetty.io.ManagedSelector;
import org.eclipse.jetty.io.SocketChannelEndPoint;
import org.eclipse.jetty.server.ConnectionFactory;
import org.eclipse.jetty.server.Connector;
import org.eclipse.jetty.server.HttpConfiguration;
import org.eclipse.jetty.server.HttpConnectionFactory;
import org.eclipse.jetty.server.Server;
import org.eclipse.jetty.server.ServerConnector;
import org.eclipse.jetty.server.SslConnectionFactory;
import org.eclipse.jetty.util.ssl.SslContextFactory;

/** Accepts connections for HTTP/1.1, with the TLS of the node's other ports. One thread watches them all. */
final class HttpConnector extends ServerConnector {
    private static final int ACCEPT_QUEUE = 512;

    private final Room connections;
    private final Timeouts timeouts;

    HttpConnector(Server jetty, HostAndPort address, Optional<Security.Tls> tls, Capacity capacity, Timeouts timeouts) {
        super(jetty, 0, 1, protocols(tls, http(capacity, timeouts)));
        connections = capacity.connections;
        this.timeouts = timeouts;
        setHost(address.getHost());
        setPort(address.getPort());
        setAcceptQueueSize(ACCEPT_QUEUE);
        setIdleTimeout(timeouts.idle().toMillis());
    }

    private static ConnectionFactory[] protocols(Optional<Security.Tls> tls, ConnectionFactory http) {
        return tls.isPresent() ? new ConnectionFactory[] {secured(tls.get()), http} : new ConnectionFactory[] {http};
    }

    private static ConnectionFactory http(Capacity capacity, Timeouts timeouts) {
        HttpConfiguration settings = new HttpConfiguration();
        settings.setSendServerVersion(false);
        // A client may pause inside a body for as long as its deadline allows.
        settings.setIdleTimeout(timeouts.sending().toMillis());
        // Jetty's rules protect those who decode a whole path, or look for a file there. Routes decode each part by
        // itself.
        settings.setUriCompliance(UriCompliance.UNSAFE);
        return new HttpConnectionFactory(settings) {
            @Override
            public Connection newConnection(Connector connector, EndPoint end) {
                return configure(new BoundedConnection(settings, connector, end, capacity.headBytes), connector, end);
            }
        };
    }

    private static ConnectionFactory secured(Security.Tls tls) {
        SslContextFactory.Server keys = new SslContextFactory.Server();
        keys.setSslContext(tls.forClients());
        keys.setWantClientAuth(true);
        SslConnectionFactory secured = new SslConnectionFactory(keys, HttpVersion.HTTP_1_1.asString());
        // That would refuse a host that the certificate does not name, such as the address that a health check uses.
        secured.setEnsureSecureRequestCustomizer(false);
        return secured;
    }

    @Override
    protected SocketChannelEndPoint newEndPoint(SocketChannel channel, ManagedSelector selector, SelectionKey key) {
        ClientSocket socket = new ClientSocket(channel, selector, key, getScheduler(), connections);
        socket.setIdleTimeout(getIdleTimeout());
        socket.closeAfter(timeouts.sending());
        return socket;
    }
}
