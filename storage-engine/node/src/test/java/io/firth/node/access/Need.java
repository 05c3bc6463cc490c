package io.firth.node.access;

import java.util.List;
import java.util.Map;

/** The least grant that a way in needs, and which of the test's users therefore get through. */
enum Need {
    LOGIN("", "", "stranger reader writer owner steward watcher loader chief"),
    READ("read", Shop.ORDERS, "reader writer owner steward watcher loader chief"),
    WRITE("write", Shop.ORDERS, "writer owner steward loader chief"),
    ADMIN("admin", Shop.ORDERS, "owner steward chief"),
    DATABASE_ADMIN("admin", "shop", "steward chief"),
    CLUSTER_READ("read", "*", "watcher loader chief"),
    CLUSTER_ADMIN("admin", "*", "chief"),
    SERVER("", "", "");

    /** By user: its one grant. */
    static final Map<String, String> USERS = Map.of(
            "stranger", "admin shop.other",
            "reader", "read " + Shop.ORDERS,
            "writer", "write " + Shop.ORDERS,
            "owner", "admin " + Shop.ORDERS,
            "steward", "admin shop",
            "watcher", "read *",
            "loader", "write *",
            "chief", "admin *");

    final String privilege;
    final String scope;
    private final String admitted;

    Need(String privilege, String scope, String admitted) {
        this.privilege = privilege;
        this.scope = scope;
        this.admitted = admitted;
    }

    boolean admits(String user) {
        return List.of(admitted.split(" ")).contains(user);
    }

    boolean isGrant() {
        return !privilege.isEmpty();
    }
}
