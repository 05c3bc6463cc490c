package io.firth.spark.errors;

import static java.util.Objects.requireNonNull;

import io.firth.FirthException;
import java.util.HashMap;
import java.util.Map;
import org.apache.spark.QueryContext;
import org.apache.spark.SparkRuntimeException;
import org.apache.spark.SparkThrowable;
import org.apache.spark.sql.AnalysisException;
import org.apache.spark.sql.catalyst.trees.Origin;
import org.jspecify.annotations.Nullable;
import scala.Option;
import scala.jdk.javaapi.CollectionConverters;

/**
 * One of Spark's exceptions, whose cause is a {@link FirthException}. These are subclasses because Spark's own constructors take only the
 * conditions that Spark ships with. They are public because PySpark calls them by reflection.
 */
public interface Translated extends SparkThrowable {
    @Nullable
    Throwable getCause();

    default FirthException failure() {
        return (FirthException) requireNonNull(getCause());
    }

    @Override
    default String getCondition() {
        return Condition.of(failure().code()).name();
    }

    @Override
    default String getSqlState() {
        return Condition.of(failure().code()).sqlState();
    }

    @Override
    default Map<String, String> getMessageParameters() {
        return parameters(failure());
    }

    /** Py4J cannot call the methods of the JDK's immutable maps, whose classes are private. */
    private static Map<String, String> parameters(FirthException failure) {
        return new HashMap<>(Map.of("code", failure.code().name(), "message", String.valueOf(failure.getMessage())));
    }

    /** In the form of Spark's own. */
    private static String text(FirthException failure) {
        Condition condition = Condition.of(failure.code());
        return "[%s] %s SQLSTATE: %s".formatted(condition.name(), failure.getMessage(), condition.sqlState());
    }

    private static scala.collection.immutable.Map<String, String> asScala(Map<String, String> parameters) {
        return scala.collection.immutable.Map.from(CollectionConverters.asScala(parameters));
    }

    final class IllegalArgument extends IllegalArgumentException implements Translated {
        private static final long serialVersionUID = 1L;

        IllegalArgument(FirthException failure) {
            super(text(failure), failure);
        }
    }

    final class UnsupportedOperation extends UnsupportedOperationException implements Translated {
        private static final long serialVersionUID = 1L;

        UnsupportedOperation(FirthException failure) {
            super(text(failure), failure);
        }
    }

    /** Spark does not declare it, although it is a checked exception in Java. */
    final class Analysis extends AnalysisException implements Translated {
        private static final long serialVersionUID = 1L;

        Analysis(FirthException failure) {
            super(
                    text(failure),
                    Option.empty(),
                    Option.empty(),
                    Option.apply(failure),
                    Option.apply(Condition.of(failure.code()).name()),
                    asScala(parameters(failure)),
                    new QueryContext[0]);
        }

        @Override
        public String getSqlState() {
            return Translated.super.getSqlState();
        }

        /** Spark's copy would lose the SQLSTATE, and PySpark logs an error with a position by looking its condition up in Spark's list. */
        @Override
        public AnalysisException withPosition(Origin origin) {
            return this;
        }
    }

    final class Execution extends SparkRuntimeException implements Translated {
        private static final long serialVersionUID = 1L;

        /** The condition given here only satisfies the constructor. Every method that would show it is overridden. */
        Execution(FirthException failure) {
            super("INTERNAL_ERROR", asScala(Map.of("message", "")), failure, new QueryContext[0], "");
        }

        @Override
        public String getMessage() {
            return text(failure());
        }

        @Override
        public String getCondition() {
            return Translated.super.getCondition();
        }

        @Override
        public String getSqlState() {
            return Translated.super.getSqlState();
        }

        @Override
        public Map<String, String> getMessageParameters() {
            return Translated.super.getMessageParameters();
        }
    }
}
