package io.firth.gateway;

import io.firth.client.Connection;
import io.firth.client.rpc.Operations;
import io.firth.server.security.PasswordHash;
import io.firth.table.TableDefinition;
import io.firth.table.TablePath;
import io.firth.testing.Authority;
import io.firth.testing.TestTables;
import io.firth.wire.Credentials;
import io.firth.wire.Pem;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Clock;
import java.util.Map;
import javax.net.ssl.KeyManager;
import javax.net.ssl.SSLContext;
import javax.net.ssl.TrustManager;

/** A gateway with TLS that takes certificates, and the password of the user carol. */
public final class SecuredGateway implements AutoCloseable {
    public static final String PASSWORD = "pä:ss";

    private final Authority authority;
    private final RunningGateway running;
    private final Connection root;

    public SecuredGateway(Path folder) throws Exception {
        this(folder, Clock.systemUTC());
    }

    public SecuredGateway(Path folder, Clock clock) throws Exception {
        authority = new Authority(folder.resolve("authority"));
        Path passwords = Files.writeString(folder.resolve("passwords"), "carol:" + PasswordHash.of(PASSWORD, 1000));
        running = RunningGateway.start(folder.resolve("data"), authority.serverOptions(passwords), clock);
        root = connect(certificate("root"));
    }

    public RunningGateway running() {
        return running;
    }

    /** An administrator's. */
    public Connection root() {
        return root;
    }

    public Connection connect(Map<String, String> credentials) {
        return Connection.open(running.server().address(), credentials);
    }

    public Map<String, String> certificate(String name) throws Exception {
        return authority.issue("client.tls.", name);
    }

    /** Trusts the server, and does not say who is calling. */
    public Map<String, String> nobody() {
        return Map.of("client.tls.ca", authority.file());
    }

    public TablePath create(TableDefinition definition) {
        return root.admin().createTable(TestTables.freshPath(), definition).path();
    }

    public void grant(String principal, String right, Object scope) {
        new Operations(root.cluster()).grant(principal, right, scope.toString());
    }

    public static SSLContext tls(Map<String, String> credentials) throws Exception {
        SSLContext context = SSLContext.getInstance("TLS");
        context.init(
                credentials.containsKey("client.tls.key")
                        ? new KeyManager[] {Pem.keys(Credentials.CERTIFICATE, Credentials.KEY, credentials)}
                        : null,
                new TrustManager[] {Pem.trust(Credentials.AUTHORITIES, credentials)},
                null);
        return context;
    }

    public Rest rest(Map<String, String> credentials) throws Exception {
        return new Rest(Rest.direct().sslContext(tls(credentials)).build(), "https://127.0.0.1:" + running.httpPort());
    }

    @Override
    public void close() {
        root.close();
        running.stop();
    }
}
