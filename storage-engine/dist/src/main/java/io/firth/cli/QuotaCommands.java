package io.firth.cli;

import com.google.common.collect.Lists;
import io.firth.client.rpc.Operations;
import java.io.IOException;
import java.util.List;
import java.util.Locale;
import picocli.CommandLine.Command;
import picocli.CommandLine.Parameters;

/** {@code quota} and {@code quotas}. */
final class QuotaCommands {
    private QuotaCommands() {}

    @Command(
            name = "quota",
            description = "Limits how fast a principal reads or writes on each server.",
            footer = {"  firth quota '*' write 20mb", "  firth quota alice read unlimited"})
    static final class Change extends OperationsCommand {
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

        @Override
        void run(Operations operations) {
            operations.setQuota(principal, traffic, rate);
        }
    }

    @Command(
            name = "quotas",
            description = "Lists your quotas, or all if you administer the cluster.",
            footer = "  firth quotas --config client.yaml")
    static final class Show extends OperationsCommand {
        @Override
        void run(Operations operations) throws IOException {
            StandardOutput.printTable(
                    List.of("principal", "traffic", "bytes a second"),
                    Lists.transform(
                            operations.quotas(),
                            quota -> List.of(
                                    quota.getPrincipal(),
                                    quota.getTraffic().name().toLowerCase(Locale.ROOT),
                                    quota.getBytesPerSecond() == Long.MAX_VALUE
                                            ? "unlimited"
                                            : String.format(Locale.ROOT, "%,d", quota.getBytesPerSecond()))));
        }
    }
}
