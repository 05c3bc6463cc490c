package io.firth.lake.parquet;

import com.google.common.reflect.Reflection;
import java.lang.reflect.InvocationTargetException;
import org.apache.parquet.column.page.PageWriter;
import org.apache.parquet.column.statistics.BinaryStatistics;
import org.apache.parquet.column.statistics.Statistics;
import org.apache.parquet.internal.column.columnindex.BinaryTruncator;
import org.apache.parquet.io.api.Binary;

/** Shortens each page's least and greatest value. Parquet would keep them whole, for every page and row group, until the file ends. */
final class ShortBounds {
    static final int BYTES = 64;

    /** Parquet stores no longer bounds. */
    private static final int MAX_BYTES = 4096;

    private ShortBounds() {}

    /** By a proxy, since each release of Parquet that Spark ships adds its own way to write a page. */
    static PageWriter of(PageWriter pages) {
        return Reflection.newProxy(PageWriter.class, (proxy, method, arguments) -> {
            for (int i = 0; arguments != null && i < arguments.length; i++) {
                if (arguments[i] instanceof Statistics<?> statistics) {
                    arguments[i] = shorten(statistics);
                }
            }
            try {
                return method.invoke(pages, arguments);
            } catch (InvocationTargetException e) {
                throw e.getCause();
            }
        });
    }

    private static Statistics<?> shorten(Statistics<?> statistics) {
        if (!(statistics instanceof BinaryStatistics whole) || !whole.hasNonNullValue()) {
            return statistics;
        }
        BinaryTruncator truncator = BinaryTruncator.getTruncator(whole.type());
        Binary least = truncator.truncateMin(whole.genericGetMin(), BYTES);
        Binary greatest = truncator.truncateMax(whole.genericGetMax(), BYTES);
        if (least.length() + greatest.length() > MAX_BYTES) {
            // Nothing short is greater than a run of 0xFF. With a count of nulls, no bounds would mean that all are
            // null.
            return Statistics.getBuilderForReading(whole.type()).build();
        }
        Statistics<?> bounds = Statistics.createStats(whole.type());
        bounds.updateStats(least);
        bounds.updateStats(greatest);
        bounds.incrementNumNulls(whole.getNumNulls());
        return bounds;
    }
}
