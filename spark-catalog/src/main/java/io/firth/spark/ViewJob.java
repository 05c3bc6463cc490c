package io.firth.spark;

import io.firth.FirthException;
import io.firth.spark.view.ViewRunner;
import io.firth.spark.view.ViewStatements;
import java.util.ArrayList;
import java.util.List;
import org.apache.spark.sql.SparkSession;

/**
 * Keeps every materialized view of a catalog current. It is the main class for {@code spark-submit}, with the arguments
 * {@code [--catalog NAME] [--once]}.
 */
public final class ViewJob {
    private ViewJob() {}

    /** Runs until it is stopped, or with {@code --once} until each view has been caught up. */
    public static void main(String[] arguments) {
        List<String> rest = new ArrayList<>(List.of(arguments));
        boolean once = rest.remove("--once");
        if (!rest.isEmpty() && !(rest.size() == 2 && rest.get(0).equals("--catalog"))) {
            System.err.println("The arguments are [--catalog NAME] [--once].");
            System.exit(2);
        }
        SparkSession spark = SparkSession.builder().getOrCreate();
        boolean sound = true;
        try {
            ViewRunner runner = new ViewRunner(
                    ViewStatements.in(spark, rest.isEmpty() ? "firth" : rest.get(1)), System.out::println);
            if (once) {
                sound = runner.runOnce();
            } else {
                runner.runUntilStopped();
            }
        } catch (FirthException e) {
            System.err.println(e.getMessage());
            sound = false;
        } finally {
            spark.stop();
        }
        if (!sound) {
            System.exit(1);
        }
    }
}
