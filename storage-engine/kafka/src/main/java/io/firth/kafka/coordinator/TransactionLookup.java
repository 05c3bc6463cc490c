package io.firth.kafka.coordinator;

import com.google.common.base.Suppliers;
import io.firth.FirthException;
import io.firth.client.KeyLookup;
import io.firth.gateway.backend.Backend;
import io.firth.server.security.Caller;
import io.firth.table.Row;
import java.util.Optional;
import java.util.function.Supplier;

/** Lets any node find the commits of a transaction. Thread-safe. */
public final class TransactionLookup {
    private final Backend backend;

    /** Made anew after a failure, since a restore may have replaced the table. */
    private volatile Supplier<KeyLookup> lookup;

    public TransactionLookup(Backend backend) {
        this.backend = backend;
        lookup = open(backend);
    }

    private static Supplier<KeyLookup> open(Backend backend) {
        return Suppliers.memoize(
                () -> new KeyLookup(backend.cluster(), backend.cluster().table(StoredTransaction.TABLE)));
    }

    public Optional<StoredTransaction> find(Caller caller, String id) {
        try {
            Optional<StoredTransaction> found = lookup.get().get(Row.of(id)).map(StoredTransaction::of);
            found.ifPresent(transaction -> transaction.checkMayUse(caller));
            return found;
        } catch (FirthException e) {
            lookup = open(backend);
            throw e;
        }
    }
}
