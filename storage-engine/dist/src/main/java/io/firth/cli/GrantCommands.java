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

/** {@code grant}, {@code revoke} and {@code grants}. */
final class GrantCommands {
    private GrantCommands() {}

    private abstract static class Edit implements Callable<Integer> {
        @Parameters(index = "0", paramLabel = "PRINCIPAL", description = "A user, or the common name in a certificate.")
        String principal = "";

        @Parameters(
                index = "1",
                paramLabel = "PRIVILEGE",
                description = "read, write or admin. Each includes those before it.")
        String privilege = "";

        @Parameters(
                index = "2",
                paramLabel = "SCOPE",
                description = "DATABASE, DATABASE.TABLE, or '*' for the cluster.")
        String scope = "";

        @Mixin
        private final Target target = new Target();

        abstract void apply(Operations operations);

        @Override
        public Integer call() throws IOException {
            try (Cluster cluster = target.connect()) {
                apply(new Operations(cluster));
            }
            return 0;
        }
    }

    @Command(
            name = "grant",
            description = "Gives a principal a privilege.",
            footer = {"  firth grant alice write sales.orders", "  firth grant bob read '*'"})
    static final class Give extends Edit {
        @Override
        void apply(Operations operations) {
            operations.grant(principal, privilege, scope);
        }
    }

    @Command(
            name = "revoke",
            description = "Takes a privilege back.",
            footer = "  firth revoke alice write sales.orders")
    static final class Revoke extends Edit {
        @Override
        void apply(Operations operations) {
            operations.revoke(principal, privilege, scope);
        }
    }

    @Command(
            name = "grants",
            description = "Lists your grants, and those on what you administer.",
            footer = "  firth grants --config client.yaml")
    static final class Show implements Callable<Integer> {
        @Mixin
        private final Target target = new Target();

        @Override
        public Integer call() throws IOException {
            try (Cluster cluster = target.connect()) {
                StandardOutput.printTable(
                        List.of("principal", "privilege", "scope"),
                        Lists.transform(
                                new Operations(cluster).grants(),
                                grant -> List.of(
                                        grant.getPrincipal(),
                                        grant.getRight().name().toLowerCase(Locale.ROOT),
                                        Operations.scope(grant))));
            }
            return 0;
        }
    }
}
