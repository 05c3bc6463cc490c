package io.firth.spark.session;

import static io.firth.ErrorCode.UNSUPPORTED;

import java.util.Arrays;
import org.apache.spark.sql.SparkSessionExtensions;
import org.apache.spark.sql.SparkSessionExtensionsProvider;
import scala.runtime.BoxedUnit;

/**
 * Says so when the jar is in a Spark that it cannot work with. Spark finds it as a service, since an older one fails to load the
 * catalog's class before any of that runs. It uses only what Spark 3 has too.
 */
public final class SupportedSpark implements SparkSessionExtensionsProvider {
    private static final String VERSION = org.apache.spark.package$.MODULE$.SPARK_VERSION();

    public static void check() {
        if (!VERSION.startsWith("4.")) {
            throw UNSUPPORTED.error(
                    "Firth needs Spark 4, and this is Spark %s. Use Spark 4.0 or a later 4.x.", VERSION);
        }
    }

    @Override
    public BoxedUnit apply(SparkSessionExtensions extensions) {
        // Spark would only log a failure here. A session that does not name Firth is left alone.
        extensions.injectParser((session, parser) -> {
            if (Arrays.stream(session.sparkContext().getConf().getAllWithPrefix("spark.sql."))
                    .anyMatch(setting -> setting._2().contains("io.firth.spark."))) {
                check();
            }
            return parser;
        });
        return BoxedUnit.UNIT;
    }
}
