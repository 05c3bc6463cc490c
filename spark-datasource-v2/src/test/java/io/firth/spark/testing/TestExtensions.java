package io.firth.spark.testing;

import io.firth.spark.table.SparkFeature;
import org.apache.spark.sql.SparkSessionExtensions;
import org.apache.spark.sql.SparkSessionExtensionsProvider;
import scala.runtime.BoxedUnit;

/** Those of the features that are built so far. */
public final class TestExtensions implements SparkSessionExtensionsProvider {
    @Override
    public BoxedUnit apply(SparkSessionExtensions extensions) {
        SparkFeature.extendAll(extensions);
        return BoxedUnit.UNIT;
    }
}
