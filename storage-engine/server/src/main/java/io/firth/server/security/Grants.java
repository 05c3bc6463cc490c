package io.firth.server.security;

import static io.firth.ErrorCode.INVALID_ARGUMENT;
import static io.firth.ErrorCode.LIMIT_EXCEEDED;

import com.google.common.collect.Iterables;
import com.google.common.collect.Lists;
import io.firth.Spelling;
import io.firth.proto.Grant;
import io.firth.proto.Topology;
import io.firth.spec.TableRules;
import java.util.List;
import java.util.Locale;
import java.util.TreeSet;

/** Changes the grants in a topology. They go by name, so they outlast a table that is replaced, and do not follow one that is renamed. */
public final class Grants {
    private static final int MAX_GRANTS = 10_000;
    private static final int MAX_PRINCIPAL_CHARS = 256;
    private static final int NAMED_GRANTS = 20;

    private Grants() {}

    public static Topology add(Topology topology, Caller caller, Grant given) {
        Grant grant = check(caller, given);
        if (topology.getGrantsList().contains(grant)) {
            return topology;
        }
        if (topology.getGrantsCount() >= MAX_GRANTS) {
            throw LIMIT_EXCEEDED.error(
                    "The cluster has its limit of %,d grants. Grant on databases instead of tables.", MAX_GRANTS);
        }
        return topology.toBuilder().addGrants(grant).build();
    }

    /** Fails if there is no such grant, or if the principal would keep the right through a wider one, so that nobody believes it gone. */
    public static Topology remove(Topology topology, Caller caller, Grant given) {
        Grant grant = check(caller, given);
        List<Grant> kept = topology.getGrantsList().stream()
                .filter(other -> !other.equals(grant))
                .toList();
        if (kept.stream()
                .anyMatch(other -> other.getPrincipal().equals(grant.getPrincipal())
                        && allows(other, grant.getRight(), grant.getDatabase(), grant.getTable()))) {
            throw INVALID_ARGUMENT.error(
                    "Nothing was revoked: '%s' would keep that right through a wider grant. Revoke that one first. %s",
                    grant.getPrincipal(), remaining(topology, caller, grant.getPrincipal()));
        }
        if (kept.size() == topology.getGrantsCount()) {
            throw INVALID_ARGUMENT.error(
                    "Nothing was revoked: '%s' has no grant of %s. %s",
                    grant.getPrincipal(), words(grant), remaining(topology, caller, grant.getPrincipal()));
        }
        return topology.toBuilder().clearGrants().addAllGrants(kept).build();
    }

    /** As far as the caller may know. */
    private static String remaining(Topology topology, Caller caller, String principal) {
        List<Grant> visible = visibleTo(caller, topology);
        List<String> own = visible.stream()
                .filter(grant -> grant.getPrincipal().equals(principal))
                .map(Grants::words)
                .toList();
        boolean seesAll = caller.may(Grant.Right.ADMIN, "", "");
        if (seesAll && caller.rights().admins().contains(principal)) {
            return "It is in security.admins, and needs no grants.";
        }
        String where = seesAll ? "" : " on what you administer";
        if (own.isEmpty()) {
            return "It has no grants" + where + "."
                    + Spelling.hint(principal, new TreeSet<>(Lists.transform(visible, Grant::getPrincipal)));
        }
        return "Its grants" + where + " remain: " + String.join(", ", Iterables.limit(own, NAMED_GRANTS))
                + (own.size() > NAMED_GRANTS ? ", and more that sys.grants lists." : ".");
    }

    private static String words(Grant grant) {
        return grant.getRight().name().toLowerCase(Locale.ROOT) + " on "
                + (grant.getDatabase().isEmpty() ? "*" : grant.getDatabase())
                + (grant.getTable().isEmpty() ? "" : "." + grant.getTable());
    }

    static boolean allows(Grant grant, Grant.Right right, String database, String table) {
        return grant.getRightValue() >= right.getNumber()
                && covers(grant.getDatabase(), database)
                && covers(grant.getTable(), table);
    }

    /** As the catalog compares names, which is not quite as {@link String#equalsIgnoreCase} does. */
    static boolean covers(String granted, String wanted) {
        return granted.isEmpty() || granted.equals(wanted.toLowerCase(Locale.ROOT));
    }

    private static Grant check(Caller caller, Grant given) {
        if (given.getPrincipal().isBlank() || given.getPrincipal().length() > MAX_PRINCIPAL_CHARS) {
            throw INVALID_ARGUMENT.error("A grant needs a principal of 1 to %d characters.", MAX_PRINCIPAL_CHARS);
        }
        if (given.getRightValue() <= 0 || given.getRight() == Grant.Right.UNRECOGNIZED) {
            throw INVALID_ARGUMENT.error("A grant needs a right: read, write or admin.");
        }
        Grant grant = Grant.newBuilder()
                .setPrincipal(given.getPrincipal())
                .setRight(given.getRight())
                .setDatabase(given.getDatabase().toLowerCase(Locale.ROOT))
                .setTable(given.getTable().toLowerCase(Locale.ROOT))
                .build();
        if (!grant.getDatabase().isEmpty() || !grant.getTable().isEmpty()) {
            TableRules.checkName("database", grant.getDatabase());
        }
        if (!grant.getTable().isEmpty()) {
            TableRules.checkName("table", grant.getTable());
        }
        caller.check(Grant.Right.ADMIN, grant.getDatabase(), grant.getTable());
        return grant;
    }

    public static List<Grant> visibleTo(Caller caller, Topology topology) {
        return topology.getGrantsList().stream()
                .filter(grant -> grant.getPrincipal().equals(caller.name())
                        || caller.may(Grant.Right.ADMIN, grant.getDatabase(), grant.getTable()))
                .toList();
    }
}
