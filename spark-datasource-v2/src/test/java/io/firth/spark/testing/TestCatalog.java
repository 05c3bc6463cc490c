package io.firth.spark.testing;

import com.google.common.collect.Maps;
import com.google.common.net.HostAndPort;
import io.firth.node.EmbeddedNodes;
import io.firth.node.Node;
import io.firth.server.ServerConfig;
import io.firth.spark.catalog.BaseCatalog;
import io.firth.spark.connect.Endpoint;
import io.firth.spark.connect.SparkOptions;
import io.firth.spark.scan.BucketJoins;
import java.nio.file.Path;
import java.time.Clock;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.SortedMap;
import org.apache.spark.sql.SparkSession;

/** The real catalog on a real node, for the modules that are built before {@code FirthCatalog}. It takes only a {@code path}. */
public final class TestCatalog extends BaseCatalog {
    @Override
    protected Endpoint connect(Map<String, String> given) {
        SortedMap<String, String> options =
                SparkOptions.CONNECTION.and(Node.OPTIONS).check(given);
        BucketJoins.install(SparkSession.active());
        ServerConfig config = new ServerConfig(
                Path.of(SparkOptions.PATH.get(options)),
                HostAndPort.fromParts("127.0.0.1", 0),
                Optional.empty(),
                Maps.filterKeys(options, Node.OPTIONS::has),
                Clock.systemUTC());
        return new Endpoint(
                config.data().toString(),
                options,
                () -> List.of(EmbeddedNodes.addressOf(
                        config, SparkSession.getDefaultSession().get().sparkContext()::hadoopConfiguration)));
    }
}
