package io.firth.lake.contract;

import java.time.ZoneId;
import java.util.Locale;
import java.util.TimeZone;

/** Gives the JVM another time zone and locale until it is closed. */
public final class Place implements AutoCloseable {
    private final TimeZone zoneBefore = TimeZone.getDefault();
    private final Locale localeBefore = Locale.getDefault();

    public Place(String zone, String language) {
        TimeZone.setDefault(TimeZone.getTimeZone(ZoneId.of(zone)));
        Locale.setDefault(Locale.forLanguageTag(language));
    }

    @Override
    public void close() {
        TimeZone.setDefault(zoneBefore);
        Locale.setDefault(localeBefore);
    }
}
