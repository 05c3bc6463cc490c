package io.firth.spark.connect;

import io.firth.wire.Secrets;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.spark.SparkConf;
import org.apache.spark.SparkEnv;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.internal.SQLConf;
import scala.jdk.javaapi.CollectionConverters;

/** Makes Spark mask keys and Hadoop options in {@code SET}, in plans, in its UI and in its event log. Its own pattern misses Azure's keys. */
public final class Redaction {
    private static final String CATALOG = "spark[.]sql[.]catalog[.][^.]+";
    private static final String SECRETS = "(hadoop[.]|(client[.])?tls[.]key|client[.]password)";
    private static final String OPTIONS =
            "(?i:^(" + CATALOG + "[.])?" + SECRETS + "|fs[.]azure[.](account[.]key|sas)[.]|iceberg[.]catalog[.])";
    private static final Pattern OF_CATALOG = Pattern.compile("(" + CATALOG + ")[.](?i:" + SECRETS + ").*");
    private static final String APPLICATION_KEY = "spark.redaction.regex";

    private Redaction() {}

    /** Adds to the user's own patterns. */
    public static void install(SparkSession session) {
        SQLConf sql = session.sessionState().conf();
        String ofSession = sql.getConf(SQLConf.SQL_OPTIONS_REDACTION_PATTERN()).regex();
        if (!ofSession.contains(OPTIONS)) {
            sql.setConfString(SQLConf.SQL_OPTIONS_REDACTION_PATTERN().key(), OPTIONS + "|" + ofSession);
        }
        // The context hands out only copies of the settings that its UI reads.
        SparkConf application = SparkEnv.get().conf();
        String ofApplication = application
                .get(org.apache.spark.internal.config.package$.MODULE$.SECRET_REDACTION_PATTERN())
                .regex();
        if (!ofApplication.contains(OPTIONS)) {
            application.set(APPLICATION_KEY, OPTIONS + "|" + ofApplication);
        }
        hideSecrets(sql, application);
    }

    /**
     * Spark copies a session's settings into the properties of each job and stage, and its event log masks only those that the
     * application was started with. So the others give way to references.
     */
    private static void hideSecrets(SQLConf sql, SparkConf application) {
        CollectionConverters.asJava(sql.getAllConfs()).forEach((name, value) -> {
            Matcher option = OF_CATALOG.matcher(name);
            if (option.matches()
                    && !application.contains(name)
                    && sql.getConfString(option.group(1), "").startsWith("io.firth.")) {
                sql.setConfString(name, Secrets.hide(value));
            }
        });
    }
}
