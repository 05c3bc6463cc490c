package io.firth.spark.rule;

import io.firth.spark.connect.Redaction;
import io.firth.spark.join.LookupJoinStrategy;
import io.firth.spark.table.SparkFeature;
import io.firth.spark.write.Statement;
import org.apache.spark.sql.SparkSessionExtensions;
import scala.runtime.BoxedUnit;

/** The rules that change how Spark resolves and plans statements on Firth tables. */
public final class StatementRules implements SparkFeature {
    @Override
    public void extend(SparkSessionExtensions extensions) {
        // For every query, before it has a job: a session may not have used its catalog yet, or may have a new secret.
        extensions.injectCheckRule(session -> plan -> {
            Redaction.install(session);
            return BoxedUnit.UNIT;
        });
        extensions.injectPlannerStrategy(session -> new LookupJoinStrategy());
        extensions.injectHintResolutionRule(AnalyzedRows::new);
        // Early, since Spark 4.3 has rewritten a MERGE before a resolution rule sees it.
        extensions.injectHintResolutionRule(EvolvingWrites::new);
        extensions.injectHintResolutionRule(RuledColumns::new);
        extensions.injectHintResolutionRule(ChangeFeedReads::new);
        // Before Spark resolves a DataFrame's target, and after it has resolved an INSERT's.
        extensions.injectHintResolutionRule(OmittedColumns::new);
        extensions.injectResolutionRule(OmittedColumns::new);

        extensions.injectPostHocResolutionRule(session -> new ShownDefinitions());
        extensions.injectPostHocResolutionRule(session -> new PaddedDeletes());
        extensions.injectPostHocResolutionRule(session -> new PaddedWrites());
        extensions.injectPostHocResolutionRule(session -> new MergeInserts());
        extensions.injectCheckRule(session -> new Statement.Reruns());
    }
}
