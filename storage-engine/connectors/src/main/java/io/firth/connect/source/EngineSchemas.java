package io.firth.connect.source;

import static java.util.Objects.requireNonNull;

import io.debezium.bean.StandardBeanNames;
import io.debezium.bean.spi.BeanRegistry;
import io.debezium.bean.spi.BeanRegistryAware;
import io.debezium.processors.spi.PostProcessor;
import io.debezium.relational.RelationalDatabaseSchema;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicReference;
import org.apache.kafka.connect.data.Struct;

/** Tells the shape of the records of a table that has had none. It processes nothing: being a processor is what gets it the engine's schemas. */
public final class EngineSchemas implements PostProcessor, BeanRegistryAware {
    private static final AtomicReference<BeanRegistry> REGISTRY = new AtomicReference<>();

    static void fit(Mirror mirror) {
        RelationalDatabaseSchema schemas = requireNonNull(REGISTRY.get())
                .lookupByName(StandardBeanNames.DATABASE_SCHEMA, RelationalDatabaseSchema.class);
        schemas.tableIds().stream()
                .filter(id -> id.table().equals(mirror.source().getName())
                        && Objects.requireNonNullElse(id.schema(), id.catalog())
                                .equals(mirror.source().getSchema()))
                .map(schemas::schemaFor)
                .forEach(table -> mirror.fit(table.keySchema(), table.valueSchema()));
    }

    @Override
    public void injectBeanRegistry(BeanRegistry registry) {
        REGISTRY.set(registry);
    }

    @Override
    public void configure(Map<String, ?> settings) {}

    @Override
    public void apply(Object key, Struct value) {}

    @Override
    public void close() {}
}
