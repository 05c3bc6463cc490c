package io.firth.spark;

import io.firth.spark.session.SupportedSpark;
import io.firth.spark.table.SparkFeature;
import org.apache.spark.sql.SparkSessionExtensions;
import org.apache.spark.sql.SparkSessionExtensionsProvider;

/** Adds materialized views, lookup joins, writes that leave columns out, and reruns of statements that lose a race, to a session. Name it in {@code spark.sql.extensions}. */
public final class FirthExtensions implements SparkSessionExtensionsProvider {
    @Override
    public scala.runtime.BoxedUnit apply(SparkSessionExtensions extensions) {
        SupportedSpark.check();
        SparkFeature.ALL.get().forEach(feature -> feature.extend(extensions));
        return scala.runtime.BoxedUnit.UNIT;
    }
}
