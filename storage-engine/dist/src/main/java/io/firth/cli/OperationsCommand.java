package io.firth.cli;

import io.firth.client.rpc.Cluster;
import io.firth.client.rpc.Operations;
import java.io.IOException;
import java.util.concurrent.Callable;
import picocli.CommandLine.Mixin;

/** A command that asks one thing of a cluster's {@link Operations}. */
abstract class OperationsCommand implements Callable<Integer> {
    @Mixin
    private final Target target = new Target();

    abstract void run(Operations operations) throws IOException;

    @Override
    public Integer call() throws IOException {
        try (Cluster cluster = target.connect()) {
            run(new Operations(cluster));
        }
        return 0;
    }
}
