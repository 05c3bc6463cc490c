package io.firth.server.security;

import static io.firth.ErrorCode.INVALID_ARGUMENT;
import static io.firth.proto.Grant.Right.ADMIN;
import static io.firth.proto.Grant.Right.READ;
import static io.firth.proto.Grant.Right.WRITE;
import static io.firth.testing.Refusals.assertRefused;
import static org.assertj.core.api.Assertions.assertThat;

import io.firth.proto.Grant;
import io.firth.proto.Topology;
import java.util.Set;
import org.junit.jupiter.api.Test;

class GrantsTest {
    private static final Topology GRANTED = Topology.newBuilder()
            .addGrants(grant("alice", WRITE, "sales", "orders"))
            .addGrants(grant("alice", READ, "hr", ""))
            .addGrants(grant("sam", ADMIN, "sales", ""))
            .build();
    private static final Rights RIGHTS = new Rights(
            true,
            Set.of("root"),
            name -> GRANTED.getGrantsList().stream()
                    .filter(grant -> grant.getPrincipal().equals(name))
                    .toList());

    private static Grant grant(String principal, Grant.Right right, String database, String table) {
        return Grant.newBuilder()
                .setPrincipal(principal)
                .setRight(right)
                .setDatabase(database)
                .setTable(table)
                .build();
    }

    private static void assertRevokeRefused(String caller, Grant grant, String named) {
        assertRefused(INVALID_ARGUMENT, named, () -> Grants.remove(GRANTED, RIGHTS.of(caller), grant));
    }

    @Test
    void aRevokeThatMatchesNothingNamesTheGrantsThatRemain() {
        String remaining = "Its grants remain: write on sales.orders, read on hr.";
        assertRevokeRefused(
                "root", grant("alice", WRITE, "sales", "order"), "no grant of write on sales.order. " + remaining);
        assertRevokeRefused("root", grant("alice", WRITE, "sales", ""), remaining);
        assertRevokeRefused("root", grant("alice", ADMIN, "", ""), "no grant of admin on *. " + remaining);
        assertRevokeRefused("root", grant("alice", READ, "hr", "pay"), remaining);
        assertRevokeRefused("root", grant("Alice", READ, "hr", ""), "It has no grants. Did you mean 'alice'?");
        assertRevokeRefused("root", grant("root", ADMIN, "", ""), "security.admins");
        assertThat(Grants.remove(GRANTED, RIGHTS.of("root"), grant("alice", WRITE, "Sales", "Orders"))
                        .getGrantsCount())
                .isEqualTo(2);
    }

    @Test
    void itNamesOnlyThoseThatTheCallerAdministers() {
        assertRevokeRefused(
                "sam",
                grant("alice", READ, "sales", ""),
                "Its grants on what you administer remain: write on sales.orders.");
    }
}
