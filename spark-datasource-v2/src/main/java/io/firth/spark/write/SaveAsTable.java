package io.firth.spark.write;

import io.firth.spark.connect.CallingApi;
import io.firth.spark.connect.Sessions;
import java.util.Map;
import org.apache.spark.sql.catalyst.plans.logical.ReplaceTableAsSelect;
import scala.jdk.javaapi.CollectionConverters;

/** Tells {@code saveAsTable} from the CREATE and REPLACE statements that Spark turns it into. */
public final class SaveAsTable {
    /** Spark Connect makes the plan in one call and runs it in the next, on a thread that serves only that request. */
    private static final ThreadLocal<Boolean> PLANNED = ThreadLocal.withInitial(() -> false);

    private SaveAsTable() {}

    /** For when a table is loaded for a write, which is how {@code saveAsTable} begins. */
    public static void noteLoad() {
        if (CallingApi.PLAN_SAVE_AS_TABLE.isRunning() && !CallingApi.SAVE_AS_TABLE.isRunning()) {
            PLANNED.set(true);
        }
    }

    public static boolean isRunning() {
        return PLANNED.get() || CallingApi.SAVE_AS_TABLE.isRunning();
    }

    /** The writer's options, which Spark does not give to the catalog. */
    public static Map<String, String> options() {
        return Sessions.runningQuery()
                .map(query -> query.logical() instanceof ReplaceTableAsSelect replace
                        ? CollectionConverters.asJava(replace.writeOptions())
                        : null)
                .orElse(Map.of());
    }
}
