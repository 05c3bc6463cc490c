package io.firth.server.quota;

import static io.firth.ErrorCode.INVALID_ARGUMENT;
import static io.firth.ErrorCode.LIMIT_EXCEEDED;

import io.firth.proto.Grant;
import io.firth.proto.Quota;
import io.firth.proto.Topology;
import io.firth.server.security.Caller;
import java.util.Comparator;
import java.util.List;
import java.util.stream.Stream;

/** Changes the quotas in a topology, which keeps them in order. */
public final class Quotas {
    static final String DEFAULT = "*";
    static final int MAX_QUOTAS = 10_000;
    private static final int MAX_PRINCIPAL_CHARS = 256;
    private static final Comparator<Quota> ORDER =
            Comparator.comparing(Quota::getPrincipal).thenComparing(Quota::getTrafficValue);

    private Quotas() {}

    public static Topology set(Topology topology, Quota quota) {
        if (quota.getPrincipal().isBlank() || quota.getPrincipal().length() > MAX_PRINCIPAL_CHARS) {
            throw INVALID_ARGUMENT.error(
                    "A quota needs a principal of 1 to %d characters, or '*' for the default.", MAX_PRINCIPAL_CHARS);
        }
        if (quota.getTraffic() != Quota.Traffic.READ && quota.getTraffic() != Quota.Traffic.WRITE) {
            throw INVALID_ARGUMENT.error("A quota needs its traffic: read or write.");
        }
        if (quota.getBytesPerSecond() < 0) {
            throw INVALID_ARGUMENT.error("A quota's rate cannot be negative.");
        }
        List<Quota> quotas = Stream.concat(
                        topology.getQuotasList().stream().filter(other -> ORDER.compare(other, quota) != 0),
                        Stream.of(quota).filter(given -> given.getBytesPerSecond() > 0))
                .sorted(ORDER)
                .toList();
        if (quotas.size() > MAX_QUOTAS) {
            throw LIMIT_EXCEEDED.error(
                    "The cluster has its limit of %,d quotas. Leave most principals to the default.", MAX_QUOTAS);
        }
        return topology.toBuilder().clearQuotas().addAllQuotas(quotas).build();
    }

    public static List<Quota> visibleTo(Caller caller, Topology topology) {
        boolean all = caller.may(Grant.Right.ADMIN, "", "");
        return topology.getQuotasList().stream()
                .filter(quota -> all
                        || quota.getPrincipal().equals(DEFAULT)
                        || quota.getPrincipal().equals(caller.name()))
                .toList();
    }

    /** In bytes a second. */
    static long rate(Topology topology, String principal, Quota.Traffic traffic) {
        return Stream.of(principal, DEFAULT)
                .flatMap(name -> topology.getQuotasList().stream()
                        .filter(quota -> quota.getTraffic() == traffic
                                && quota.getPrincipal().equals(name)))
                .mapToLong(Quota::getBytesPerSecond)
                .findFirst()
                .orElse(Long.MAX_VALUE);
    }
}
