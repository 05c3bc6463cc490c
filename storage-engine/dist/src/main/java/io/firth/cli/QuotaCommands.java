package io.firth.cli;

import com.google.common.collect.Lists;
import io.firth.client.rpc.Cluster;
import io.firth.client.rpc.Operations;
import java.io.IOException;
import java.util.List;
import java.util.Locale;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Parameters;

/** {@code quota} and {@code quotas}. */
final class QuotaCommands {
    private QuotaCommands() {}

    @Command(
            name = "quota",
            description = "Limits how fast a principal reads or writes on each server.",
            footer = {"  firth quota '*' write 20mb", "  firth quota alice read unlimited"})
    static final class Change implements Callable<Integer> {
        @Parameters(
                index = "0",
                paramLabel = "PRINCIPAL",
                description = "A user, the common name in a certificate, or '*' for the default.")
        String principal = "";

        @Parameters(index = "1", paramLabel = "TRAFFIC", description = "read or write.")
        String traffic = "";

        @Parameters(
                index = "2",
                paramLabel = "RATE",
                description =
                        "A size for each second, such as 20mb. Or unlimited. Or default, which removes the quota.")
        String rate = "";

        @Mixin
        private final Target target = new Target();

        @Override
        public Integer call() throws IOException {
            try (Cluster cluster = target.connect()) {
                new Operations(cluster).setQuota(principal, traffic, rate);
            }
            return 0;
        }
    }

    @Command(
            name = "quotas",
            description = "Lists your quotas, or all if you administer the cluster.",
            footer = "  firth quotas --config client.yaml")
    static final class Show implements Callable<Integer> {
        @Mixin
        private final Target target = new Target();

        @Override
        public Integer call() throws IOException {
            try (Cluster cluster = target.connect()) {
                StandardOutput.printTable(
                        List.of("principal", "traffic", "bytes a second"),
                        Lists.transform(
                                new Operations(cluster).quotas(),
                                quota -> List.of(
                                        quota.getPrincipal(),
                                        quota.getTraffic().name().toLowerCase(Locale.ROOT),
                                        quota.getBytesPerSecond() == Long.MAX_VALUE
                                                ? "unlimited"
                                                : String.format(Locale.ROOT, "%,d", quota.getBytesPerSecond()))));
            }
            return 0;
        }
    }
}
