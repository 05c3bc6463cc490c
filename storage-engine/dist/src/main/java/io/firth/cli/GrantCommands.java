package io.firth.cli;

import com.google.common.collect.Lists;
import io.firth.client.rpc.Operations;
import java.io.IOException;
import java.util.List;
import java.util.Locale;
import picocli.CommandLine.Command;
import picocli.CommandLine.Parameters;

/** {@code grant}, {@code revoke} and {@code grants}. */
final class GrantCommands {
    private GrantCommands() {}

    private abstract static class Edit extends OperationsCommand {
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
    }

    @Command(
            name = "grant",
            description = "Gives a principal a privilege.",
            footer = {"  firth grant alice write sales.orders", "  firth grant bob read '*'"})
    static final class Give extends Edit {
        @Override
        void run(Operations operations) {
            operations.grant(principal, privilege, scope);
        }
    }

    @Command(
            name = "revoke",
            description = "Takes a privilege back.",
            footer = "  firth revoke alice write sales.orders")
    static final class Revoke extends Edit {
        @Override
        void run(Operations operations) {
            operations.revoke(principal, privilege, scope);
        }
    }

    @Command(
            name = "grants",
            description = "Lists your grants, and those on what you administer.",
            footer = "  firth grants --config client.yaml")
    static final class Show extends OperationsCommand {
        @Override
        void run(Operations operations) throws IOException {
            StandardOutput.printTable(
                    List.of("principal", "privilege", "scope"),
                    Lists.transform(
                            operations.grants(),
                            grant -> List.of(
                                    grant.getPrincipal(),
                                    grant.getRight().name().toLowerCase(Locale.ROOT),
                                    Operations.scope(grant))));
        }
    }
}
