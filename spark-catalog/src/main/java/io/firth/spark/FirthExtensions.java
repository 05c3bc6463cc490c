package io.firth.spark;

import io.firth.spark.session.SupportedSpark;
import io.firth.spark.table.SparkFeature;
import org.apache.spark.sql.SparkSessionExtensions;
import org.apache.spark.sql.SparkSessionExtensionsProvider;

/** Adds views, the statements that Spark lacks, schema evolution, lookup joins, writes that leave columns out, and reruns of statements that lose a race, to a session. Name it in {@code spark.sql.extensions}. */
public final class FirthExtensions implements SparkSessionExtensionsProvider {
    @Override
    public scala.runtime.BoxedUnit apply(SparkSessionExtensions extensions) {
        SupportedSpark.check();
        SparkFeature.extendAll(extensions);
        return scala.runtime.BoxedUnit.UNIT;
    }
}
