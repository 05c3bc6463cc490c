package io.firth.lake.format;

import com.google.common.base.Suppliers;
import io.firth.spec.Option;
import io.firth.wire.Secrets;
import java.util.Map;
import java.util.function.Supplier;
import org.apache.hadoop.conf.Configuration;

/** Makes Hadoop configurations, which are slow to load, only where a lake is used. */
public final class HadoopSettings {
    /** Takes any text, since a refusal would print what may be a secret. */
    public static final Option<String> OPTION = Option.of("hadoop.<key>", text -> text)
            .doc(
                    "Sets Hadoop's `<key>` for the [file systems](../operations/storage.md) of lakes, for example to give a storage account's key. The `<key>` is case-sensitive.");

    private HadoopSettings() {}

    public static Supplier<Configuration> lazily(Map<String, String> settings) {
        Map<String, String> copy = Map.copyOf(settings);
        return Suppliers.memoize(() -> {
            Configuration configuration = new Configuration();
            copy.forEach((key, value) -> configuration.set(key, Secrets.resolve(key, value)));
            return configuration;
        });
    }

    public static boolean isSetting(String option) {
        return OPTION.columnIn(option).isPresent();
    }

    /** A copy of {@code base} with the {@code hadoop.<key>} entries of the options laid over it. */
    public static Configuration over(Configuration base, Map<String, String> options) {
        Configuration configuration = new Configuration(base);
        options.forEach((name, value) ->
                OPTION.columnIn(name).ifPresent(key -> configuration.set(key, Secrets.resolve(name, value))));
        return configuration;
    }
}
