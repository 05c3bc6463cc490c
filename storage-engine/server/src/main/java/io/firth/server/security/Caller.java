package io.firth.server.security;

import static io.firth.ErrorCode.PERMISSION_DENIED;

import io.firth.FirthException;
import io.firth.proto.Grant;
import io.firth.proto.TableMeta;
import io.firth.spec.SubscriptionOptions;
import io.firth.spec.TableOptions;
import io.firth.spec.TableSpec;
import io.firth.wire.UnnamedTables;
import java.util.List;
import java.util.Locale;
import java.util.Map;

/**
 * Who makes a call. Every answer is as of the moment that it is asked, so a call that has waited asks again before it goes on.
 * Thread-safe.
 *
 * @param login throws once the password with which the call began is no longer the user's
 */
public record Caller(String name, boolean isServer, Rights rights, Runnable login) {
    /** It needs no grant: a server, an administrator by configuration, or anyone when nobody is authenticated. */
    public boolean unrestricted() {
        login.run();
        return isServer || !rights.enforced() || rights.admins().contains(name);
    }

    /** An empty database is the cluster, and an empty table the database. */
    public boolean may(Grant.Right right, String database, String table) {
        return unrestricted() || grants().stream().anyMatch(grant -> Grants.allows(grant, right, database, table));
    }

    public boolean may(Grant.Right right, TableSpec table) {
        return may(right, table.meta().getDatabase(), table.meta().getName());
    }

    public boolean seesInto(String database) {
        return unrestricted() || grants().stream().anyMatch(grant -> Grants.covers(grant.getDatabase(), database));
    }

    /**
     * Whose grants something needs that this call sets going, and that the servers then carry on with. Empty for nobody's.
     *
     * @param claimed counts only from a server, which may be calling for a client
     */
    public String principalOfJob(String claimed) {
        return !rights.enforced() ? "" : isServer ? claimed : name;
    }

    private List<Grant> grants() {
        return rights.grants().apply(name);
    }

    /** A refusal names the scope, so this is for one that the caller has named. */
    public void check(Grant.Right right, String database, String table) {
        if (!may(right, database, table)) {
            throw lacks(right, scope(database, table));
        }
    }

    public void check(Grant.Right right, TableSpec table) {
        check(right, table.meta().getDatabase(), table.meta().getName());
    }

    /** For a table that the caller has reached in another way than by its name. One who may not read it only hears its alias. */
    public void check(Grant.Right right, String database, String table, String alias) {
        if (!may(right, database, table)) {
            throw lacks(right, may(Grant.Right.READ, database, table) ? scope(database, table) : alias);
        }
    }

    public void check(Grant.Right right, TableSpec table, String alias) {
        check(right, table.meta().getDatabase(), table.meta().getName(), alias);
    }

    /** For a table that the caller has given by its id. Otherwise counting through the ids would list every table. */
    public void checkById(Grant.Right right, TableSpec table) {
        if (!may(right, table)) {
            check(right, table, "the " + UnnamedTables.of(table.id()));
        }
    }

    /** For a subscription that the caller has named. */
    public void checkSubscription(Grant.Right right, String subscription, String database, String table) {
        check(right, database, table, "the table of subscription '" + subscription + "'");
    }

    /** For where the need is not plain from what was asked. {@code purpose} follows the word "to". */
    public void checkAdministersCluster(String purpose) {
        if (!may(Grant.Right.ADMIN, "", "")) {
            throw lacks(Grant.Right.ADMIN, "the cluster to " + purpose);
        }
    }

    private static String scope(String database, String table) {
        return database.isEmpty()
                ? "the cluster"
                : table.isEmpty() ? "the database " + database : database + "." + table;
    }

    private FirthException lacks(Grant.Right right, String scope) {
        return PERMISSION_DENIED.error(
                "'%s' needs the %s grant on %s. An administrator can give it with sys.grant or 'firth grant'.",
                name, right.name().toLowerCase(Locale.ROOT), scope);
    }

    public void checkMayCreate(TableMeta table) {
        check(Grant.Right.ADMIN, table.getDatabase(), table.getName());
        checkMaySet(table.getOptionsMap());
    }

    /** Servers would go to a location or a catalog of the user's choosing with their own credentials. */
    public void checkMaySet(Map<String, String> tableOptions) {
        for (String given : tableOptions.keySet()) {
            // As the catalog will read it. An unknown name is refused there.
            String option =
                    TableOptions.ALL.has(given) ? TableOptions.ALL.named(given).name() : "";
            if (option.equals(TableOptions.LAKE_LOCATION.name())
                    || option.equals(TableOptions.ICEBERG_IDENTIFIER.name())) {
                checkAdministersCluster("set " + option);
            }
        }
    }

    /** A subscription holds log as a named lease does, and has the servers make and alter its dead-letter table. */
    public void checkMaySubscribe(TableSpec table, Map<String, String> options) {
        checkById(Grant.Right.WRITE, table);
        SubscriptionOptions.DEAD_LETTER_TABLE
                .find(SubscriptionOptions.ALL.check(options))
                .ifPresent(path -> {
                    if (!may(Grant.Right.ADMIN, path.database(), path.name())) {
                        throw lacks(Grant.Right.ADMIN, path + " to make it a dead-letter table");
                    }
                });
    }
}
