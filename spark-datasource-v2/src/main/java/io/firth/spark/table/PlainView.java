package io.firth.spark.table;

import io.firth.lake.plan.ScanRequest;
import io.firth.spark.connect.Endpoint;
import io.firth.spec.SavedQueries;
import io.firth.spec.TableSpec;
import org.apache.spark.sql.connector.catalog.MetadataColumn;
import org.apache.spark.sql.connector.read.ScanBuilder;
import org.apache.spark.sql.util.CaseInsensitiveStringMap;

/** Stands for a plain view until a rule of the extensions puts its query in its place. */
public final class PlainView extends ReadableTable {
    PlainView(Endpoint endpoint, TableSpec view) {
        super(endpoint, ScanRequest.everything(view));
    }

    @Override
    public MetadataColumn[] metadataColumns() {
        return new MetadataColumn[0];
    }

    @Override
    public ScanBuilder newScanBuilder(CaseInsensitiveStringMap options) {
        SavedQueries.checkHasRows(table);
        return super.newScanBuilder(options);
    }
}
