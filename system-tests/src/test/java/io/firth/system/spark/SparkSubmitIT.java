package io.firth.system.spark;

import static org.assertj.core.api.Assertions.assertThat;

import io.firth.system.rig.Checkout;
import io.firth.system.rig.Child;
import io.firth.system.rig.Jars;
import io.firth.system.rig.ServerProcess;
import io.firth.system.rig.SparkHome;
import io.firth.testing.FreePorts;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** A master, a worker, its executor, a driver and a Firth server, each a process. Spark gets only the runtime jar. */
@Tag("integration")
class SparkSubmitIT {
    @TempDir
    Path folder;

    private SparkHome home;

    @Test
    void aJobOnAStandaloneClusterReadsAndWritesAServer() throws Exception {
        home = SparkHome.createIn(folder);
        int port = FreePorts.next();
        String url = "spark://127.0.0.1:" + port;
        try (ServerProcess server = new ServerProcess(folder);
                Child master = spark("master.Master", "--host", "127.0.0.1", "--port", port, "--webui-port", port + 1);
                Child worker = spark(
                        "worker.Worker",
                        "--host",
                        "127.0.0.1",
                        "--webui-port",
                        port + 2,
                        "--cores",
                        2,
                        "--memory",
                        "1g",
                        url)) {
            server.start();
            master.awaitThat(() -> master.err().contains("New state: ALIVE"));
            worker.awaitThat(() -> worker.err().contains("Successfully registered with master"));
            String out = spark(
                            "SparkSubmit",
                            "--master",
                            url,
                            "--jars",
                            Checkout.RUNTIME_JAR,
                            "--conf",
                            "spark.driver.host=127.0.0.1",
                            "--conf",
                            "spark.ui.enabled=false",
                            "--conf",
                            "spark.sql.catalog.firth=io.firth.spark.FirthCatalog",
                            "--conf",
                            "spark.sql.extensions=io.firth.spark.FirthExtensions",
                            "--conf",
                            "spark.sql.catalog.firth.bootstrap.servers=" + server.address(),
                            "--class",
                            SubmittedJob.class.getName(),
                            Jars.of(folder, SubmittedJob.class))
                    .finish()
                    .success();
            assertThat(out.lines())
                    .containsExactly(
                            "separate executor: true",
                            "events: [1300,1600]",
                            "latest: [1200,1500]",
                            "`latest$lake`: [1000,1000]",
                            "[1300,1702]",
                            "[1200]",
                            "[1,3]");
        }
    }

    private Child spark(String program, Object... arguments) throws IOException {
        return home.start(List.of("-XX:TieredStopAtLevel=1"), program, List.of(arguments));
    }
}
