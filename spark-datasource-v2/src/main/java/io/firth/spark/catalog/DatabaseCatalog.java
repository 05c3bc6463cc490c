package io.firth.spark.catalog;

import static io.firth.ErrorCode.UNSUPPORTED;
import static java.util.Objects.requireNonNull;

import com.google.common.collect.ObjectArrays;
import io.firth.ErrorCode;
import io.firth.FirthException;
import io.firth.Internal;
import io.firth.client.Admin;
import io.firth.client.Connection;
import io.firth.proto.AlterDatabase;
import io.firth.proto.Change;
import io.firth.proto.DatabaseMeta;
import io.firth.spark.connect.Endpoint;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import org.apache.spark.sql.catalyst.analysis.NamespaceAlreadyExistsException;
import org.apache.spark.sql.catalyst.analysis.NoSuchNamespaceException;
import org.apache.spark.sql.catalyst.analysis.NonEmptyNamespaceException;
import org.apache.spark.sql.connector.catalog.NamespaceChange;
import org.apache.spark.sql.connector.catalog.SupportsNamespaces;
import org.apache.spark.sql.connector.catalog.TableCatalog;
import org.apache.spark.sql.util.CaseInsensitiveStringMap;
import org.jspecify.annotations.Nullable;

/** The part of the catalog that connects and manages databases. */
public abstract class DatabaseCatalog implements SupportsNamespaces {
    private String name = "firth";
    private @Nullable Endpoint endpoint;

    @Override
    public final void initialize(String catalogName, CaseInsensitiveStringMap options) {
        name = catalogName;
        endpoint = connect(options.asCaseSensitiveMap());
    }

    /** Checks the catalog's options, and finds the cluster that they name. */
    @Internal
    protected abstract Endpoint connect(Map<String, String> options);

    @Override
    public final String name() {
        return name;
    }

    @Override
    public final String[] defaultNamespace() {
        return new String[] {"default"};
    }

    @Internal
    public final Endpoint endpoint() {
        return requireNonNull(endpoint);
    }

    protected final Admin admin() {
        return new Connection(endpoint().cluster()).admin();
    }

    /** Databases do not nest, so a longer namespace gives a name that none has. */
    protected static String databaseName(String[] namespace) {
        return namespace.length == 0 ? "default" : String.join(".", namespace);
    }

    protected final DatabaseMeta database(String[] namespace) throws NoSuchNamespaceException {
        return endpoint().cluster().databases().stream()
                .filter(database -> database.getName().equalsIgnoreCase(databaseName(namespace)))
                .findFirst()
                .orElseThrow(() -> missing(namespace));
    }

    protected final NoSuchNamespaceException missing(String[] namespace) {
        return new NoSuchNamespaceException(ObjectArrays.concat(name, namespace));
    }

    @Override
    public String[][] listNamespaces() {
        return admin().listDatabases().stream()
                .map(database -> new String[] {database})
                .toArray(String[][]::new);
    }

    @Override
    public String[][] listNamespaces(String[] namespace) throws NoSuchNamespaceException {
        if (namespace.length == 0) {
            return listNamespaces();
        }
        database(namespace);
        return new String[0][];
    }

    @Override
    public Map<String, String> loadNamespaceMetadata(String[] namespace) throws NoSuchNamespaceException {
        return database(namespace).getPropertiesMap();
    }

    @Override
    public void createNamespace(String[] namespace, Map<String, String> properties)
            throws NamespaceAlreadyExistsException {
        checkClauses(properties.keySet());
        try {
            endpoint()
                    .cluster()
                    .changeOnce(Change.newBuilder()
                            .setCreateDatabase(DatabaseMeta.newBuilder()
                                    .setName(databaseName(namespace))
                                    .putAllProperties(properties)));
        } catch (FirthException e) {
            if (e.code() == ErrorCode.DATABASE_EXISTS) {
                throw new NamespaceAlreadyExistsException(namespace);
            }
            throw e;
        }
    }

    @Override
    public void alterNamespace(String[] namespace, NamespaceChange... changes) throws NoSuchNamespaceException {
        AlterDatabase.Builder alter =
                AlterDatabase.newBuilder().setName(database(namespace).getName());
        for (NamespaceChange change : changes) {
            if (change instanceof NamespaceChange.SetProperty set) {
                alter.putSet(set.property(), set.value());
            } else {
                alter.addUnset(((NamespaceChange.RemoveProperty) change).property());
            }
        }
        checkClauses(alter.getSetMap().keySet());
        endpoint().cluster().changeOnce(Change.newBuilder().setAlterDatabase(alter));
    }

    private static void checkClauses(Set<String> properties) {
        if (properties.contains(PROP_LOCATION)) {
            throw UNSUPPORTED.error(
                    "A Firth database has no LOCATION. To place a table's lake, set table.datalake.location.");
        }
        if (properties.contains(TableCatalog.PROP_COLLATION)) {
            throw UNSUPPORTED.error(
                    "A Firth database has no DEFAULT COLLATION. Give each string column its own COLLATE.");
        }
    }

    @Override
    public boolean dropNamespace(String[] namespace, boolean cascade)
            throws NoSuchNamespaceException, NonEmptyNamespaceException {
        try {
            admin().dropDatabase(database(namespace).getName(), cascade);
            return true;
        } catch (FirthException e) {
            if (e.code() == ErrorCode.DATABASE_NOT_EMPTY) {
                throw new NonEmptyNamespaceException(namespace);
            }
            throw e;
        }
    }

    /** Spark refreshes a cached query after a write only if their catalogs are equal, and each session has an instance of its own. */
    @Override
    public final boolean equals(@Nullable Object other) {
        return other instanceof DatabaseCatalog that && Objects.equals(endpoint, that.endpoint);
    }

    @Override
    public final int hashCode() {
        return Objects.hashCode(endpoint);
    }
}
