package io.firth.spark.scan;

import static java.util.Objects.requireNonNull;

import io.firth.client.read.Cut;
import io.firth.client.read.Lease;
import io.firth.client.read.Moment;
import io.firth.client.rpc.Cluster;
import io.firth.filter.Filters;
import io.firth.lake.plan.ScanRequest;
import io.firth.lake.plan.Version;
import io.firth.proto.Filter;
import io.firth.proto.Selection;
import io.firth.spark.connect.Sessions;
import java.util.List;
import java.util.Optional;
import java.util.function.BooleanSupplier;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * One scan's part in its query's moment: its lease, and which rows it has read, for a statement's commit. Spark never closes a scan, so
 * the lease is renewed while a query runs, and lapses afterwards. Its query's lock guards all but the rows.
 */
public final class FrozenRead {
    /** Plans the scan. It is called again if the moment is taken anew, which is never after rows were read. */
    public interface Planning {
        /** Returns whether the lease is still needed. */
        boolean plan(ScanRequest request, Lease lease);
    }

    private final ScanSpec spec;
    private final Planning planning;
    private final QueryMoment query;
    private final List<Supplier<Selection>> selections = new java.util.concurrent.CopyOnWriteArrayList<>();
    private @Nullable Lease lease;
    private boolean frozen;
    private boolean leased;
    private boolean deferred;
    private BooleanSupplier keptFor = () -> false;

    private FrozenRead(ScanSpec spec, Planning planning, QueryMoment query) {
        this.spec = spec;
        this.planning = planning;
        this.query = query;
    }

    /** Joins the query that is being optimized. */
    static FrozenRead of(ScanSpec spec, Planning planning) {
        FrozenRead read = new FrozenRead(spec, planning, QueryMoment.current());
        read.query.add(read);
        return read;
    }

    /** Another way to read the same rows at the same moment. This one is then only planned if Spark uses it after all. */
    public FrozenRead instead(Planning other) {
        FrozenRead read = new FrozenRead(spec, other, query);
        query.addInPlaceOf(this, read);
        return read;
    }

    /** For an estimate. */
    void freeze() {
        query.freeze(this, false);
    }

    /** For reading rows. From then on the moment stays. */
    public void freezeForGood() {
        query.freeze(this, true);
    }

    /** Notes that only the rows which also match this were read. */
    void read(Filter also) {
        Selection rows = Selection.newBuilder()
                .setFilter(Filters.and(request().filter(), also))
                .build();
        selections.add(() -> rows);
    }

    /** Notes that only the rows of some keys were read, which are known once the tasks are done. */
    public void readKeys(Supplier<Selection> keys) {
        selections.add(
                () -> keys.get().toBuilder().setFilter(request().filter()).build());
    }

    /** Empty if no write can change its rows. */
    public Optional<Moment> moment() {
        return query.momentOf(this);
    }

    /** With nothing noted, all rows of the scan count: Spark may have taken them from an equal one. */
    public List<Selection> selections() {
        return selections.isEmpty()
                ? List.of(Selection.newBuilder().setFilter(request().filter()).build())
                : selections.stream().map(Supplier::get).distinct().toList();
    }

    public ScanSpec spec() {
        return spec;
    }

    ScanRequest request() {
        return spec.request();
    }

    Cluster cluster() {
        return spec.endpoint().cluster();
    }

    boolean isOfNow() {
        return request().version().equals(Version.NOW) && request().isOfTable();
    }

    boolean isFrozen() {
        return frozen;
    }

    boolean isDeferred() {
        return deferred;
    }

    void defer() {
        deferred = true;
    }

    void thaw() {
        frozen = false;
    }

    void holdAll() {
        lease = lease == null ? spec.newLease() : lease;
        if (isOfNow()) {
            lease.holdAll();
        }
    }

    void plan(Optional<Moment> moment) {
        Optional<Cut> cut = moment.map(now -> now.cut(spec.table().id()));
        cut.ifPresent(request()::checkColumnsAt);
        leased = planning.plan(
                cut.map(now -> request().at(new Version.AtMoment(now))).orElse(request()), requireNonNull(lease));
        frozen = true;
    }

    void release() {
        Optional.ofNullable(lease).ifPresent(Lease::release);
    }

    void keepAlive() {
        if (frozen && leased && !keptFor.getAsBoolean()) {
            keptFor = Sessions.currentQuery();
            requireNonNull(lease).keepAliveWhile(keptFor);
        }
    }
}
