package io.firth.spark.connect;

import org.apache.spark.SparkConf;
import org.apache.spark.SparkEnv;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.internal.SQLConf;

/** Makes Spark mask keys and Hadoop options in {@code SET}, in plans and in its UI. Its own pattern misses Azure's keys. */
public final class Redaction {
    private static final String OPTIONS =
            "(?i:^(spark[.]sql[.]catalog[.][^.]+[.])?(hadoop[.]|(client[.])?tls[.]key|client[.]password)|fs[.]azure[.](account[.]key|sas)[.]|iceberg[.]catalog[.])";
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
    }
}
