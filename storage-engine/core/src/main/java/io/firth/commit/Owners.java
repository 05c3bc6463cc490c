package io.firth.commit;

import io.firth.proto.ConnectorMeta;

/** The names under which things own properties and holds. They are stored. */
public final class Owners {
    private Owners() {}

    public static String table(long id) {
        return "table " + id;
    }

    public static String subscription(long id) {
        return "subscription " + id;
    }

    public static String connector(ConnectorMeta connector) {
        return "connector " + connector.getUid();
    }
}
