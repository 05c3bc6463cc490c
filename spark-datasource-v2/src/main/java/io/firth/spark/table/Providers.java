package io.firth.spark.table;

import static io.firth.ErrorCode.INVALID_OPTION;
import static io.firth.ErrorCode.UNSUPPORTED;

import com.google.common.collect.Maps;
import io.firth.spark.connect.CallingApi;
import io.firth.spark.write.SaveAsTable;
import io.firth.spec.TableOptions;
import io.firth.spec.TableOptions.Lake;
import io.firth.spec.UserProperties;
import java.util.Arrays;
import java.util.HashMap;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import org.apache.spark.sql.connector.catalog.TableCatalog;
import org.apache.spark.sql.internal.SQLConf;

/** Reads what {@code USING}, or a writer's {@code format}, says. */
final class Providers {
    static final String FIRTH = "firth";

    private Providers() {}

    /** Returns a new table's options, with the lake that the provider names. */
    static Map<String, String> withLake(Map<String, String> options, Map<String, String> properties) {
        Map<String, String> all = new HashMap<>(options);
        lake(properties).ifPresent(lake -> {
            Map<String, String> checked =
                    TableOptions.ALL.check(Maps.filterKeys(options, name -> !UserProperties.isOne(name)));
            String format = lake.name().toLowerCase(Locale.ROOT);
            String given = checked.get(TableOptions.LAKE_FORMAT.name());
            if (given == null) {
                all.put(TableOptions.LAKE_FORMAT.name(), format);
            } else if (TableOptions.LAKE_FORMAT.parse(given) != lake) {
                throw INVALID_OPTION.error(
                        "USING %s and table.datalake.format = %s name different lakes. Leave one out.", format, given);
            }
        });
        return all;
    }

    /** The lake that the provider names, unless it only comes from the session's default. */
    static Optional<Lake> chosenLake(Map<String, String> properties) {
        return lake(properties).filter(lake -> !isFilledIn(lake.name()));
    }

    private static Optional<Lake> lake(Map<String, String> properties) {
        String provider = properties.getOrDefault(TableCatalog.PROP_PROVIDER, FIRTH);
        Optional<Lake> lake = Arrays.stream(Lake.values())
                .filter(known -> known.name().equalsIgnoreCase(provider))
                .findFirst();
        if (lake.isEmpty() && !provider.equalsIgnoreCase(FIRTH) && !isFilledIn(provider)) {
            throw UNSUPPORTED.error(
                    "A Firth catalog cannot make a table USING %s. Leave the format out, or name delta, iceberg, paimon or lance to give the table that lake.",
                    provider);
        }
        return lake;
    }

    /** Where the user names no format, these calls give Spark's default one. SQL and {@code writeTo} give none. */
    private static boolean isFilledIn(String provider) {
        return provider.equalsIgnoreCase(SQLConf.get().defaultDataSourceName())
                && (SaveAsTable.isRunning()
                        || CallingApi.STREAM_TO_TABLE.isRunning()
                        || CallingApi.CREATE_TABLE.isRunning());
    }
}
