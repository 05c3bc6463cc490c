package io.firth.spark.connect;

import static io.firth.ErrorCode.UNSUPPORTED;
import static java.util.Objects.requireNonNull;

import com.google.common.base.Throwables;
import io.firth.FirthException;
import io.firth.spark.errors.SparkErrors;
import io.firth.spark.types.Scala;
import java.lang.reflect.Constructor;
import java.lang.reflect.InvocationTargetException;
import java.util.Arrays;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.physical.ClusteredDistribution;
import org.apache.spark.sql.catalyst.plans.physical.Distribution;
import org.apache.spark.sql.connector.catalog.CatalogManager;
import org.apache.spark.sql.connector.catalog.CatalogPlugin;
import org.jspecify.annotations.Nullable;

/**
 * Everything that differs among the releases of Spark 4. The code is compiled against the oldest, and later ones add fields to
 * case classes and turn classes into interfaces, so those are reached by name.
 */
public final class SparkReleases {
    private SparkReleases() {}

    /** A copy with other values in some of its fields. */
    public static LogicalPlan copy(LogicalPlan plan, Map<String, Object> changed) {
        return plan.makeCopy(IntStream.range(0, plan.productArity())
                .mapToObj(i -> changed.getOrDefault(plan.productElementName(i), plan.productElement(i)))
                .toArray());
    }

    public static Distribution clusteredBy(List<Expression> keys) {
        return create(ClusteredDistribution.class, Scala.seq(keys));
    }

    /** An instance of a case class, from its leading fields. The others get their defaults. */
    public static <T> T create(Class<T> type, @Nullable Object... leading) {
        Constructor<?> constructor = Collections.max(
                List.of(type.getConstructors()), Comparator.comparingInt(Constructor::getParameterCount));
        @Nullable Object[] arguments = Arrays.copyOf(leading, constructor.getParameterCount());
        try {
            for (int i = leading.length; i < arguments.length; i++) {
                arguments[i] =
                        type.getMethod("$lessinit$greater$default$" + (i + 1)).invoke(null);
            }
            return type.cast(constructor.newInstance(arguments));
        } catch (ReflectiveOperationException e) {
            throw unknownRelease(e);
        }
    }

    /** The catalog of this name, which the session must have. */
    public static CatalogPlugin catalog(SparkSession session, String name) {
        try {
            return (CatalogPlugin) CatalogManager.class
                    .getMethod("catalog", String.class)
                    .invoke(session.sessionState().catalogManager(), name);
        } catch (InvocationTargetException e) {
            SparkErrors.throwIfTranslated(requireNonNull(e.getCause()));
            Throwables.throwIfUnchecked(e.getCause());
            throw FirthException.of(e.getCause());
        } catch (ReflectiveOperationException e) {
            throw unknownRelease(e);
        }
    }

    private static FirthException unknownRelease(ReflectiveOperationException cause) {
        return UNSUPPORTED.causedBy(cause, "This Spark is newer than this Firth knows (%s). Upgrade Firth.", cause);
    }
}
