package io.firth.spark.catalog;

import static io.firth.ErrorCode.INVALID_ARGUMENT;

import io.firth.ErrorCode;
import io.firth.FirthException;
import io.firth.Internal;
import io.firth.Spelling;
import io.firth.spark.function.BitmapFunctions;
import io.firth.spark.function.BucketFunction;
import io.firth.spark.sys.CatalogScope;
import io.firth.spark.sys.ListedTable;
import io.firth.spark.sys.Procedure;
import io.firth.spark.table.Definitions;
import io.firth.spark.table.SparkFeature;
import io.firth.spark.table.Tables;
import io.firth.spark.table.WritableTable;
import io.firth.spec.TableSpec;
import io.firth.table.TablePath;
import java.util.EnumSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.function.Function;
import org.apache.spark.sql.catalyst.analysis.NoSuchFunctionException;
import org.apache.spark.sql.catalyst.analysis.NoSuchNamespaceException;
import org.apache.spark.sql.catalyst.analysis.NoSuchTableException;
import org.apache.spark.sql.catalyst.analysis.TableAlreadyExistsException;
import org.apache.spark.sql.connector.catalog.Column;
import org.apache.spark.sql.connector.catalog.FunctionCatalog;
import org.apache.spark.sql.connector.catalog.Identifier;
import org.apache.spark.sql.connector.catalog.ProcedureCatalog;
import org.apache.spark.sql.connector.catalog.StagedTable;
import org.apache.spark.sql.connector.catalog.StagingTableCatalog;
import org.apache.spark.sql.connector.catalog.Table;
import org.apache.spark.sql.connector.catalog.TableCatalogCapability;
import org.apache.spark.sql.connector.catalog.TableChange;
import org.apache.spark.sql.connector.catalog.TableWritePrivilege;
import org.apache.spark.sql.connector.catalog.functions.UnboundFunction;
import org.apache.spark.sql.connector.catalog.procedures.UnboundProcedure;
import org.apache.spark.sql.connector.expressions.Transform;

/** The tables, procedures and functions of a catalog. Its subclass says how it reaches a cluster. */
public abstract class BaseCatalog extends DatabaseCatalog
        implements StagingTableCatalog, ProcedureCatalog, FunctionCatalog {
    private Tables tables() {
        return new Tables(endpoint(), true);
    }

    private static TablePath path(Identifier name) {
        return new TablePath(databaseName(name.namespace()), name.name());
    }

    @Override
    public Set<TableCatalogCapability> capabilities() {
        return EnumSet.of(
                TableCatalogCapability.SUPPORT_COLUMN_DEFAULT_VALUE,
                TableCatalogCapability.SUPPORTS_CREATE_TABLE_WITH_GENERATED_COLUMNS,
                TableCatalogCapability.SUPPORTS_CREATE_TABLE_WITH_IDENTITY_COLUMNS);
    }

    @Override
    public Identifier[] listTables(String[] namespace) throws NoSuchNamespaceException {
        if (isSystem(namespace)) {
            return tables().systemTables()
                    .map(table -> TablePath.parse(table.name()).name())
                    .sorted()
                    .map(table -> Identifier.of(namespace, table))
                    .toArray(Identifier[]::new);
        }
        return admin().listTables(database(namespace).getName()).stream()
                .map(table -> Identifier.of(namespace, table.name()))
                .toArray(Identifier[]::new);
    }

    private static <T> T existing(Identifier name, Function<TablePath, T> use) throws NoSuchTableException {
        try {
            return use.apply(path(name));
        } catch (FirthException e) {
            if (e.code() == ErrorCode.TABLE_NOT_FOUND) {
                throw new NoSuchTableException(name);
            }
            throw e;
        }
    }

    private <T> T creating(Identifier name, Function<TablePath, T> create)
            throws TableAlreadyExistsException, NoSuchNamespaceException {
        try {
            return create.apply(path(name));
        } catch (FirthException e) {
            if (e.code() == ErrorCode.TABLE_EXISTS) {
                throw new TableAlreadyExistsException(name);
            }
            if (e.code() == ErrorCode.DATABASE_NOT_FOUND) {
                throw missing(name.namespace());
            }
            throw e;
        }
    }

    @Override
    public Table loadTable(Identifier name) throws NoSuchTableException {
        return named(name, existing(name, tables()::load));
    }

    @Override
    public Table loadTable(Identifier name, Set<TableWritePrivilege> writes) throws NoSuchTableException {
        return named(name, existing(name, path -> tables().loadForWriting(path)));
    }

    /** In full, as Spark's other catalogs name their tables. */
    private Table named(Identifier name, Table table) {
        return table instanceof WritableTable own ? own.named(name() + "." + name) : table;
    }

    @Override
    public Table loadTable(Identifier name, String version) throws NoSuchTableException {
        return existing(name, path -> tables().loadVersion(path, version));
    }

    @Override
    public Table loadTable(Identifier name, long micros) throws NoSuchTableException {
        return existing(name, path -> tables().loadAtTime(path, micros));
    }

    @Override
    public Table createTable(
            Identifier name, Column[] columns, Transform[] partitioning, Map<String, String> properties)
            throws TableAlreadyExistsException, NoSuchNamespaceException {
        return creating(name, path -> tables().create(Definitions.of(path, columns, partitioning, properties)));
    }

    @Override
    public StagedTable stageCreate(
            Identifier name, Column[] columns, Transform[] partitioning, Map<String, String> properties)
            throws TableAlreadyExistsException, NoSuchNamespaceException {
        return creating(name, path -> tables().stage(Definitions.of(path, columns, partitioning, properties), false));
    }

    @Override
    public StagedTable stageReplace(
            Identifier name, Column[] columns, Transform[] partitioning, Map<String, String> properties)
            throws NoSuchTableException {
        existing(name, tables()::toChange);
        return stageCreateOrReplace(name, columns, partitioning, properties);
    }

    @Override
    public StagedTable stageCreateOrReplace(
            Identifier name, Column[] columns, Transform[] partitioning, Map<String, String> properties) {
        return tables().stageReplacement(path(name), columns, partitioning, properties);
    }

    @Override
    public Table alterTable(Identifier name, TableChange... changes) throws NoSuchTableException {
        return existing(name, path -> tables().alter(path, List.of(changes)));
    }

    @Override
    public boolean dropTable(Identifier name) {
        return drop(name, false);
    }

    /** Its subscriptions go too, and it is not kept for UNDROP. */
    @Override
    public boolean purgeTable(Identifier name) {
        return drop(name, true);
    }

    private boolean drop(Identifier name, boolean forGood) {
        try {
            TablePath path = existing(name, tables()::toChange).path();
            if (forGood) {
                admin().dropTableForGood(path);
            } else {
                admin().dropTable(path);
            }
            return true;
        } catch (NoSuchTableException absent) {
            return false;
        }
    }

    @Override
    public void renameTable(Identifier from, Identifier to) throws NoSuchTableException, TableAlreadyExistsException {
        TableSpec table = existing(from, tables()::toChange);
        // Spark passes the new name as it was typed: alone, or with the catalog in front.
        List<String> namespace = List.of(to.namespace());
        namespace = namespace.size() == 2 && namespace.get(0).equalsIgnoreCase(name())
                ? namespace.subList(1, 2)
                : namespace;
        try {
            admin().renameTable(
                            table.path(),
                            new TablePath(
                                    namespace.isEmpty() ? table.path().database() : String.join(".", namespace),
                                    to.name()));
        } catch (FirthException e) {
            if (e.code() == ErrorCode.TABLE_EXISTS) {
                throw new TableAlreadyExistsException(to);
            }
            throw e;
        }
    }

    @Override
    public UnboundProcedure loadProcedure(Identifier name) {
        SortedMap<String, Procedure> procedures = procedures();
        Procedure procedure = procedures.get(name.name());
        if (procedure == null || !isSystem(name.namespace())) {
            throw INVALID_ARGUMENT.error(
                    "There is no procedure %s.%s",
                    name, Spelling.hint(name.name(), procedures.keySet(), guess -> name() + ".sys." + guess));
        }
        return procedure;
    }

    private SortedMap<String, Procedure> procedures() {
        CatalogScope scope = new CatalogScope(name(), endpoint());
        SortedMap<String, Procedure> byName = new TreeMap<>(String.CASE_INSENSITIVE_ORDER);
        SparkFeature.ALL.get().stream()
                .flatMap(feature -> feature.procedures(scope).stream())
                .forEach(procedure -> byName.put(procedure.name(), procedure));
        return byName;
    }

    /** Spark 4.1 and later call it, for {@code SHOW PROCEDURES}. */
    @Internal
    public Identifier[] listProcedures(String[] namespace) {
        return procedures().keySet().stream()
                .filter(procedure -> isSystem(namespace))
                .map(procedure -> Identifier.of(namespace, procedure))
                .toArray(Identifier[]::new);
    }

    private static boolean isSystem(String[] namespace) {
        return databaseName(namespace).equalsIgnoreCase(ListedTable.SYSTEM_DATABASE);
    }

    @Override
    public Identifier[] listFunctions(String[] namespace) {
        return BitmapFunctions.all().stream()
                .filter(function -> isSystem(namespace))
                .map(function -> Identifier.of(namespace, function.name()))
                .toArray(Identifier[]::new);
    }

    @Override
    public UnboundFunction loadFunction(Identifier name) throws NoSuchFunctionException {
        return BitmapFunctions.all().stream()
                .filter(function ->
                        isSystem(name.namespace()) && function.name().equalsIgnoreCase(name.name()))
                .findFirst()
                .or(() -> BucketFunction.named(name.name()))
                .orElseThrow(() -> new NoSuchFunctionException(name));
    }
}
