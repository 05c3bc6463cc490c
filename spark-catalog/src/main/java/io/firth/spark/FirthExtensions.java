package io.firth.spark;

import io.firth.spark.catalog.MergeInserts;
import io.firth.spark.catalog.OmittedColumns;
import io.firth.spark.catalog.PaddedDeletes;
import io.firth.spark.catalog.Redaction;
import io.firth.spark.catalog.SchemaEvolution;
import io.firth.spark.catalog.SupportedSpark;
import io.firth.spark.join.LookupJoinStrategy;
import io.firth.spark.view.ViewParser;
import io.firth.spark.write.Statement;
import org.apache.spark.sql.SparkSessionExtensions;
import org.apache.spark.sql.SparkSessionExtensionsProvider;

/** Adds materialized views, lookup joins, writes that leave columns out, and reruns of statements that lose a race, to a session. Name it in {@code spark.sql.extensions}. */
public final class FirthExtensions implements SparkSessionExtensionsProvider {
    @Override
    public scala.runtime.BoxedUnit apply(SparkSessionExtensions extensions) {
        SupportedSpark.check();
        extensions.injectParser(ViewParser::around);
        extensions.injectPlannerStrategy(session -> {
            // Here, since SET is planned before it runs, and a session may not have used its catalog yet.
            Redaction.install(session);
            return new LookupJoinStrategy();
        });
        // Before Spark resolves a DataFrame's target, and after it has resolved an INSERT's.
        extensions.injectHintResolutionRule(OmittedColumns::new);
        extensions.injectResolutionRule(OmittedColumns::new);
        // Early, since Spark 4.3 has rewritten a MERGE before a resolution rule sees it.
        extensions.injectHintResolutionRule(SchemaEvolution::new);
        extensions.injectPostHocResolutionRule(session -> new PaddedDeletes());
        extensions.injectPostHocResolutionRule(session -> new MergeInserts());
        extensions.injectCheckRule(session -> new Statement.Reruns());
        return scala.runtime.BoxedUnit.UNIT;
    }
}
