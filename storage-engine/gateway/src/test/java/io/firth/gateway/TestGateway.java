package io.firth.gateway;

import static org.awaitility.Awaitility.await;

import com.google.common.base.Suppliers;
import io.firth.FirthException;
import io.firth.client.rpc.Cluster;
import io.firth.client.write.StatementTurn;
import io.firth.server.ServerConfig;
import io.firth.table.TablePath;
import io.firth.testing.TestCluster;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.function.Supplier;
import org.awaitility.core.ConditionFactory;

/** A {@link TestCluster} with a gateway. Tests that need no settings of their own use the {@link #shared} one. */
public final class TestGateway extends TestCluster {
    private static final Supplier<TestGateway> SHARED = Suppliers.memoize(TestGateway::startShared);

    private RunningGateway running;
    private Rest rest;

    /** It runs until the JVM ends. */
    public static TestGateway shared() {
        return SHARED.get();
    }

    private static TestGateway startShared() {
        TestGateway gateway = new TestGateway();
        try {
            gateway.option("http.hosts", "firth.test").start();
        } catch (IOException e) {
            throw FirthException.of(e);
        }
        Runtime.getRuntime().addShutdownHook(new Thread(gateway::closeShared));
        return gateway;
    }

    private void closeShared() {
        try {
            close();
        } catch (IOException e) {
            throw FirthException.of(e);
        }
    }

    @Override
    protected Running launch(ServerConfig config) {
        running = RunningGateway.start(config.data(), config.options());
        rest = Rest.on(running.httpPort());
        return new Running(running.server().address(), running::stop);
    }

    public RunningGateway running() {
        return running;
    }

    public Rest rest() {
        return rest;
    }

    /** Keeps other writes to the table waiting, until it is closed. */
    public StatementTurn hold(TablePath path) {
        Cluster cluster = connection().cluster();
        long id = cluster.table(path).id();
        StatementTurn turn = new StatementTurn(cluster, id, List.of(id));
        turn.hold();
        return turn;
    }

    public static ConditionFactory eventually() {
        return await().atMost(Duration.ofMinutes(1))
                .pollInterval(Duration.ofMillis(20))
                .pollInSameThread();
    }
}
