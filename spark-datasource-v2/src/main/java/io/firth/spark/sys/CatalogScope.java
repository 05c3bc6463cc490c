package io.firth.spark.sys;

import io.firth.client.Admin;
import io.firth.client.Connection;
import io.firth.client.rpc.Cluster;
import io.firth.spark.connect.Endpoint;
import io.firth.table.TablePath;
import java.util.regex.Pattern;

/** The catalog in which a procedure is called. */
public record CatalogScope(String name, Endpoint endpoint) {
    public Cluster cluster() {
        return endpoint.cluster();
    }

    public Admin admin() {
        return new Connection(cluster()).admin();
    }

    /** Reads an argument that names a table, with or without the catalog's name in front. */
    public TablePath path(String table) {
        return TablePath.parse(table.strip().replaceFirst("(?i)^`?" + Pattern.quote(name) + "`?\\.(?=.*\\.)", ""));
    }
}
