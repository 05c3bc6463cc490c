package io.firth.server.subscription;

import io.firth.proto.LeaseMeta;
import io.firth.spec.Bucket;
import io.firth.spec.TableSpec;
import java.util.List;

/** What subscriptions need of the rest of the coordinator's state. A table that does not exist is refused. */
public interface SubscribedTables {
    TableSpec table(long id);

    List<Bucket> buckets(long tableId);

    /** The earliest offset that the bucket's log is sure to have. */
    long floor(long tableId, long bucket);

    /** Takes or moves a hold. */
    void hold(LeaseMeta hold);

    /** Ends all the holds of an owner. */
    void release(String owner);
}
